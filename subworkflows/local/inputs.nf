// What a section's task needs of the folder in which its input lies. A task that gets copies, as from s3://, sees nothing else.

// A matrix.mtx in Space Ranger's folder stands for that folder.
def widenInput(input) {
    return input.name.contains('.mtx') && splitName(input.parent.name ?: '', nameMatrix()) != null ? input.parent : input
}

// The files beside a matrix that src/scoiget/io/locate.py looks for. Another section's are left: they would fit and be wrong.
def listCompanions(input) {
    def prefix = splitName(input.name, nameMatrix()) ?: splitName(input.name, /\.(?:h5|tsv|csv|txt|tab|matrix)(?:\.gz)?/)
    if (prefix == null || input.scheme in ['http', 'https', 'ftp']) {
        return []
    }
    def kinds = /spatial(?:\.tar.*|\.tgz|\.zip)?|(?:tissue_positions|selection|scalefactors_json|tissue_\w+res_image|cell_segmentations|barcodes|features|genes)[\w.]*/
    def beside = input.parent.listFiles().toList().findAll { path -> !path.name.startsWith('.') }.toSorted { path -> path.name }
    def others = beside.collect { path -> splitName(path.name, nameMatrix()) }.findAll { other -> other != null && other != prefix }
    def found = beside.findAll { path -> path.name != input.name && splitName(path.name, kinds) != null }
    def own = found.findAll { path -> splitName(path.name, kinds) == prefix }
    def unnamed = others.every { other -> other == '_' } ? found.findAll { path -> splitName(path.name, kinds) == '_' } : []
    // A raw matrix has the counts off the tissue, which are read for Visium but not for HD.
    def isHd = input.parent.name ==~ /square_\d+um|segmented_outputs/
    def raw = beside.findAll { path -> !isHd && input.name.contains('filtered_') && splitName(path.name, /raw_feature_bc_matrix(?:\.h5)?/) == prefix }
    return ((own + unnamed ?: (others ? [] : found)) + raw.takeRight(1) + listSlideImages(input.parent)).toUnique { path -> path.name }
}

// Visium HD keeps its images above the folders of its bins.
def listSlideImages(folder) {
    def outputs = [folder, folder.parent].find { path -> path?.name in ['binned_outputs', 'segmented_outputs'] }
    def images = outputs ? ['hires', 'lowres'].collect { size -> outputs.resolveSibling("spatial/tissue_${size}_image.png".toString()) } : []
    return images.findAll { path -> path.exists() }
}

def nameMatrix() {
    return /(?:filtered_|raw_)?(?:feature|gene)_(?:bc|cell)_matri.*|matrix\.mtx.*/
}

// The sample's part of a name that ends in `kind`, closed by one '_': 'P1_' of P1-spatial, '_' of spatial; null of any other.
def splitName(String name, String kind) {
    def match = name =~ "(.*?)[_. -]*(?:${kind})"
    return match.matches() ? match.group(1) + '_' : null
}

// Nextflow judges a folder by its own date, so -resume would miss a file that was replaced inside it.
def stampInput(List paths) {
    def inside = paths.findAll { path -> path.isDirectory() }.collectMany { folder -> listInside(folder) }
    return inside.collect { path -> "${path} ${path.size()} ${path.lastModified()}".toString() }.toSorted().join('\n').md5()
}

// The bytes of the counts that a task will read, from which conf/resources.config sets its memory.
// An archive may hold reads, images and every bin size, so no input counts for more than a whole slide's matrix.
def measureCounts(input, hd_bin) {
    return [input.isDirectory() ? measureFolder(input, hd_bin) : input.size(), 1.GB.toBytes()].min()
}

// The matrix of the chosen bins. Where no file is named as a matrix, as in a zarr store, everything counts.
def measureFolder(folder, hd_bin) {
    def inside = listInside(folder)
    def bins = hd_bin == 'cells' ? 'segmented_outputs' : "square_${(hd_bin ?: '8').padLeft(3, '0')}um".toString()
    def chosen = inside.findAll { path -> folder.relativize(path).toString().contains(bins) } ?: inside
    def matrices = chosen.findAll { path -> splitName(path.name, nameMatrix()) != null || path.name.endsWith('.h5ad') }
    def preferred = matrices.findAll { path -> path.name ==~ /.*filtered_.*\.h5/ } ?: matrices
    return preferred.collect { path -> path.size() }.max() ?: chosen.sum(0) { path -> path.size() }
}

def listInside(folder) {
    def found = []
    folder.eachFileRecurse { path -> found << path }
    return found.findAll { path -> path.isFile() }
}
