include { flags ; nameImage ; quote ; recordVersion } from '../shell'

process SCOIGET_EXPORT {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container { nameImage() }

    input:
    tuple val(meta), path(h5ad, stageAs: '.input/*')
    val options

    output:
    tuple val(meta), path("${prefix}/**", type: 'file'), emit: files
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id
    """
    scoiget-export \\
        ${quote(h5ad)} \\
        ${flags(options)} \\
        --threads ${task.cpus} \\
        --outdir ${prefix} \\
        ${args}
    ${nameRowsByPatient(prefix)}
    ${recordVersion(task, 'scoiget-export --version')}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id
    """
    mkdir ${prefix}
    touch ${prefix}/{scoiget.h5ad,spots.tsv,clones.seg,events.tsv,arms.tsv,genes.tsv,summary.json}
    ${options.groups ? "touch ${prefix}/{groups.seg,group_differences.tsv,group_clones.tsv}" : ''}
    ${options.report == false ? '' : "touch ${prefix}/{tree.nwk,branches.tsv,markers.tsv,pathways.tsv,report.html}"}
    ${recordVersion(task, 'echo scoiget stub')}
    """
}

// MultiQC keeps one row for each name, and two patients may both have a section named "primary".
def nameRowsByPatient(folder) {
    def program = [
        'import json, pathlib, sys',
        'path = pathlib.Path(sys.argv[1], "scoiget_mqc.json")',
        'table = json.loads(path.read_bytes())',
        'table["data"] = {": ".join([sys.argv[1], name]): row for name, row in table["data"].items()}',
        'path.write_text(json.dumps(table, indent=2))',
    ]
    return "python3 -c ${quote(program.join('; '))} ${quote(folder)}"
}
