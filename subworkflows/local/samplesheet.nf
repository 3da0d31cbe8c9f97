include { SCOIGET_CHECK                   } from '../../modules/local/scoiget/check'
include { SCOIGET_SIMULATE                } from '../../modules/local/scoiget/simulate'
include { findPathProblems ; writeRefusal } from './parameters'

// `scoiget check` reads the sheet. What is added here needs the parameters, or paths that a container cannot see.
workflow READ_SAMPLESHEET {
    take:
    sheet
    options

    main:
    SCOIGET_CHECK(sheet.map { path -> [path, path.parent.toUriString()] })
    def completed = SCOIGET_CHECK.out.json.flatMap { json ->
        def found = completePatients(new groovy.json.JsonSlurper().parseText(json.getText('UTF-8')), options)
        // Raised here: from within a function, Nextflow would show "Unexpected error" in place of the message.
        if (found.problems) {
            error(writeRefusal(found.problems))
        }
        found.patients
    }

    emit:
    patients = completed
    versions = SCOIGET_CHECK.out.versions
}

// The data of -profile test: a patient with two sections, and one with labels and DNA.
workflow SIMULATE_COHORT {
    main:
    SCOIGET_SIMULATE(channel.of([[id: 'P1'], [spots: 500, clones: 2, sections: 2, seed: 1]], [[id: 'P2'], [spots: 600, clones: 2, seed: 2]]))

    emit:
    SCOIGET_SIMULATE.out.folder
        .flatMap { meta, folder ->
            def path = folder.toUriString()
            meta.id == 'P1'
                ? [1, 2].collect { n -> "P1_${n}\tP1\t${path}/section${n}/outs\t\t".toString() }
                : ["P2\tP2\t${path}/section1/outs\t${path}/section1/regions.csv\t${path}/truth/dna.seg".toString()]
        }
        .collectFile(name: 'samplesheet.tsv', seed: 'sample\tpatient\tinput\tannotations\tdna', newLine: true, sort: true)
}

def completePatients(List listed, Map options) {
    def problems = []
    def n_sections = listed.sum { patient -> patient.sections.size() }
    ['sample', 'annotations', 'positions', 'outlines', 'alleles'].findAll { name -> options[name] && n_sections > 1 }.each { name ->
        problems << "--${name} describes one section, and the sheet has ${n_sections}. Use its column '${name}'."
    }
    ['dna', 'dna_sample'].findAll { name -> options[name] && listed.size() > 1 }.each { name ->
        problems << "--${name} describes one patient, and the sheet has ${listed.size()}. Use its column '${name}'."
    }
    if (!options.dna_genome && (options.dna || listed.any { patient -> patient.dna })) {
        problems << 'DNA segments need --dna_genome, their genome build: no format states it.'
    }
    def locate = { cell, owner, column ->
        def path = cell ? file(cell, glob: false) : null
        problems.addAll(findPathProblems(path).collect { problem -> "${owner}, ${column}: ${problem}" })
        return path
    }
    def names = listed.collect { patient -> patient.patient }
    def patients = listed.collect { patient ->
        def sections = patient.sections.collect { section ->
            def paths = ['input', 'annotations', 'positions', 'outlines', 'alleles'].collectEntries { column ->
                [column, (column == 'input' ? null : options[column]) ?: locate.call(section[column], "sample ${section.sample}", column)]
            }
            paths + [sample: options.sample ?: section.sample]
        }
        def reference = patient.reference_key ? patient : options
        [
            id: nameFolder(patient.patient, names),
            name: patient.patient,
            sections: sections,
            reference_key: reference.reference_key,
            reference_cat: reference.reference_cat.collect { label -> label.toString() },
            ploidy: (patient.ploidy ?: options.ploidy)?.toDouble(),
            dna: options.dna ?: locate.call(patient.dna, "patient ${patient.patient}", 'dna'),
            dna_sample: options.dna_sample ?: patient.dna_sample,
            traits: new LinkedHashMap(patient.traits),
        ]
    }
    return [patients: patients, problems: problems + findGroupProblems(listed, options)]
}

// The comparison comes last, so a mistake in it is named before the patients are analyzed.
def findGroupProblems(List listed, Map options) {
    if (!options.compare_key) {
        return []
    }
    def columns = listed.first().traits.keySet()
    if (!(options.compare_key in columns)) {
        return ["--compare_key is '${options.compare_key}'. The sheet's own columns are: ${columns.join(', ') ?: 'none'}."]
    }
    def found = listed.collect { patient -> patient.traits[options.compare_key] }.findAll().toUnique()
    def chosen = options.compare_cat.toUnique() ?: found
    return chosen.size() == 2 && found.containsAll(chosen)
        ? []
        : ["Column '${options.compare_key}' has the labels: ${found.join(', ')}. Name two with --compare_cat 'a|b'."]
}

// Nextflow writes tags and file names into shell scripts and job names, so only plain ones are used as they are.
def nameFolder(String name, List names) {
    def plain = name ==~ /[A-Za-z0-9]([A-Za-z0-9._-]{0,78}[A-Za-z0-9_-])?/ && names.count { other -> other.equalsIgnoreCase(name) } == 1
    def stem = name.replaceAll(/[^A-Za-z0-9]+/, ' ').trim().replace(' ', '_').take(60)
    return plain ? name : "${stem ?: 'patient'}-${name.md5().take(8)}".toString()
}
