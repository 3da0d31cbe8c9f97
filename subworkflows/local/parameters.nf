// The parameters, as nextflow_schema.json describes them. No plugin is used, so the pipeline starts without a network.

include { nameImage } from '../../modules/local/scoiget/shell'

def readSchema() {
    return new groovy.json.JsonSlurper().parseText(projectDir.resolve('nextflow_schema.json').text)['$defs'].values()
}

def writeHelp() {
    def lines = ['nextflow run scoiget -profile docker --input samplesheet.csv --outdir results', '']
    readSchema().each { group ->
        lines << group.title
        group['properties'].findAll { _name, rule -> !rule.hidden }.each { name, rule ->
            def notes = [rule['enum']?.join(', '), rule.containsKey('default') ? "default ${rule['default']}" : null].findAll()
            lines << "  --${name.padRight(20)} ${rule.description}${notes ? ' [' + notes.join('; ') + ']' : ''}"
        }
        lines << ''
    }
    return (lines + 'Profiles: docker, singularity, apptainer, conda, gpu, slurm, test. See docs/pipeline.md.').join('\n')
}

// Every parameter in its own type: the command line gives text, in which 'false' would be true.
def readOptions() {
    def rules = readSchema().collectEntries { group -> group['properties'] }
    def problems = findMisspellings(rules.keySet())
    def options = rules.collectEntries { name, rule ->
        def text = params[name] instanceof List ? params[name].join('|') : params[name]?.toString()
        def problem = text ? findValueProblem(text, rule) : (rule.containsKey('default') ? 'Give it a value.' : null)
        if (problem) {
            problems << "--${name} is '${text}'. ${problem}"
        }
        [name, text && !problem ? convertValue(text, rule) : null]
    }
    ['reference_cat', 'survival_gene', 'compare_cat'].each { name -> options[name] = options[name]?.tokenize('|')?.collect { item -> item.trim() } ?: [] }
    options.findAll { name, _value -> rules[name].format in ['file-path', 'path'] }.each { name, path ->
        problems.addAll(findPathProblems(path).collect { problem -> "--${name}: ${problem}" })
    }
    options.normals = options.normals?.tokenize('|')?.collect { item -> file(item.trim(), glob: false) } ?: []
    problems.addAll(options.normals.collectMany { path -> findPathProblems(path) }.collect { problem -> "--normals: ${problem}" })
    problems.addAll(findConflicts(options))
    if (problems) {
        error(writeRefusal(problems))
    }
    return options
}

def findMisspellings(Set known) {
    // Sites' configs define parameters of their own, so only the command line is held to ours.
    def typed = workflow.commandLine.tokenize().findAll { word -> word ==~ /--[A-Za-z].*/ }.collect { word -> word.substring(2).tokenize('=').first() }
    def problems = typed.findAll { name -> !(name in known) }.collect { name ->
        def meant = name.replace('-', '_')
        def hint = meant == 'no_report' ? 'Write --report false.' : (meant in known ? "Write --${meant}." : '--help lists them.')
        "--${name} is not a parameter. ${hint}"
    }
    def repeated = known.findAll { name -> typed.count(name) > 1 }
    return problems + repeated.collect { name -> "--${name} is given twice, and Nextflow keeps only the last. Join several values with a bar: 'a|b'." }
}

def findValueProblem(String text, Map rule) {
    def choices = rule.type == 'boolean' ? ['true', 'false'] : rule['enum']
    if (choices && !(text.toLowerCase() in choices)) {
        return "Choose one of: ${choices.join(', ')}."
    }
    if (rule.type in ['integer', 'number']) {
        def readable = rule.type == 'integer' ? text.isBigInteger() : text.isBigDecimal()
        if (!readable || text.toBigDecimal() < rule.minimum || text.toBigDecimal() > rule.maximum) {
            return "Give a ${rule.type == 'integer' ? 'whole number' : 'number'} from ${rule.minimum} to ${rule.maximum}."
        }
    }
    return rule.format && text == 'true' ? 'Give it a path.' : null
}

def convertValue(String text, Map rule) {
    if (rule.format) {
        return file(text, glob: false)
    }
    if (rule.type == 'string') {
        return rule['enum'] ? text.toLowerCase() : text
    }
    return rule.type == 'boolean' ? text.toBoolean() : (rule.type == 'integer' ? text.toInteger() : text.toDouble())
}

def findConflicts(Map options) {
    def needs = [reference_key: 'reference_cat', reference_cat: 'reference_key', survival_expression: 'survival_outcomes', compare_cat: 'compare_key']
    needs += ['outcomes', 'time', 'event', 'gene'].collectEntries { name -> ['survival_' + name, 'survival_expression'] }
    def problems = needs.findAll { name, needed -> options[name] && !options[needed] }.collect { name, needed -> "--${name} needs --${needed} too." }
    if (options.survival_expression && options.report == false && !options.survival_gene) {
        problems << '--report false finds no markers to test for survival. Name genes with --survival_gene.'
    }
    if (options.normals && options.reference) {
        problems << 'Give either --reference, or --normals to build one.'
    }
    if (!options.input && !options.test_data) {
        problems << 'Give the samplesheet with --input, or try -profile test.'
    }
    if (workflow.profile.tokenize(',').containsAll(['conda', 'gpu'])) {
        problems << "The conda environment has torch for the CPU only. Use -profile gpu with a container, or with a pip install."
    }
    return problems
}

def findPathProblems(path) {
    if (path == null) {
        return []
    }
    if (!path.exists()) {
        return ["${path.toUriString()} does not exist."]
    }
    // Nextflow links inputs in a shell script, and leaves variables, lists and wildcards in their real paths unescaped.
    def real = path.scheme == 'file' ? path.toRealPath().toString() : ''
    def expands = real =~ /\$[\w{\[$?#@*-]|\{.*(,|\.\.).*\}/ || (real =~ /[*?\[]/ && files(real, type: 'any').any { match -> match.toString() != real })
    return expands ? ["Nextflow would read ${real} as a shell pattern. Rename it."] : []
}

// The image is published nowhere, so an engine must not go looking for its name.
def checkImage() {
    def engine = workflow.containerEngine
    def cuda = 'gpu' in workflow.profile.tokenize(',')
    def command = "make -C ${projectDir} ${engine == 'docker' ? 'image' : 'sif'}${cuda ? ' VARIANT=cuda' : ''}"
    def image = nameImage()
    def problem = null
    if (engine == 'docker' && !params.container) {
        def inspection = ['sh', '-c', 'docker image inspect --format . "$0" 2>&1', image.toString()].execute()
        def said = inspection.text.trim()
        problem = inspection.waitFor() ? "Docker does not have the image ${image}, or is not running (${said})." : null
    }
    else if (engine in ['singularity', 'apptainer'] && image ==~ /(?!.*:\/\/).*\.sif/ && !file(image, glob: false).exists()) {
        problem = "The image ${image} does not exist."
    }
    if (problem) {
        error("${problem}\nBuild it with:  ${command}\nOr name another with --container.")
    }
}

def writeRefusal(List problems) {
    return "The run cannot start:\n${problems.collect { problem -> '  - ' + problem }.join('\n')}".toString()
}
