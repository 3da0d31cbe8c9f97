include { SCOIGET_PREPARE   } from '../../modules/local/scoiget/prepare'
include { SCOIGET_INTEGRATE } from '../../modules/local/scoiget/integrate'
include { SCOIGET_REFERENCE } from '../../modules/local/scoiget/reference'
include { SCOIGET_INFER     } from '../../modules/local/scoiget/infer'
include { SCOIGET_CALL      } from '../../modules/local/scoiget/call'
include { SCOIGET_EVOLVE    } from '../../modules/local/scoiget/evolve'
include { SCOIGET_MARKERS   } from '../../modules/local/scoiget/markers'
include { SCOIGET_COMPARE   } from '../../modules/local/scoiget/compare'
include { SCOIGET_SURVIVAL  } from '../../modules/local/scoiget/survival'
include { SCOIGET_EXPORT    } from '../../modules/local/scoiget/export'
include { listCompanions ; measureCounts ; stampInput ; widenInput } from './inputs'

// The stages of `scoiget run`. Each is given only its own options, so that a changed one reruns no earlier stage.
workflow ANALYZE_PATIENTS {
    take:
    patients // maps, from READ_SAMPLESHEET
    options

    main:
    def sections = patients.flatMap { patient ->
        patient.sections.withIndex().collect { section, index ->
            def input = widenInput(section.input)
            def companions = listCompanions(input)
            def stamp = stampInput([input, section.alleles].findAll { path -> path != null } + companions)
            def meta = [id: "${patient.id}.${index + 1}".toString(), patient: patient.id, index: index, sample: section.sample, stamp: stamp, bytes: measureCounts(input, options.hd_bin)]
            [meta, input, section.annotations ?: [], section.positions ?: [], section.outlines ?: [], section.alleles ?: [], companions]
        }
    }
    SCOIGET_PREPARE(sections, options.gtf ?: [], options.subMap(['sample_key', 'genome', 'hd_bin', 'min_counts']))

    // A patient goes on as soon as all its sections are ready, and not at all if one has failed.
    def by_id = patients.map { patient -> [patient.id, patient] }
    def prepared = SCOIGET_PREPARE.out.h5ad
        .map { meta, h5ad -> [meta.patient, meta.index, h5ad] }
        .combine(by_id, by: 0)
        .map { id, index, h5ad, patient -> [groupKey(id, patient.sections.size()), [index: index, h5ad: h5ad, patient: patient]] }
        .groupTuple()
        .map { _id, parts ->
            def patient = parts.first().patient
            [[id: patient.id], parts.toSorted { part -> part.index }.collect { part -> part.h5ad }, patient.subMap(['reference_key', 'reference_cat'])]
        }
    SCOIGET_INTEGRATE(prepared, options.subMap(['seed']))
    def integrated = SCOIGET_INTEGRATE.out.h5ad
        .map { meta, h5ad -> [meta.id, meta, h5ad] }
        .join(by_id)
        .map { _id, meta, h5ad, patient -> [meta, h5ad, patient.ploidy ?: []] }
    def reference = channel.value(options.reference ?: [])
    if (options.normals) {
        def bytes = options.normals.sum { path -> measureCounts(path, options.hd_bin) }
        SCOIGET_REFERENCE(channel.value([[id: 'reference', bytes: bytes], options.normals]), options.gtf ?: [], options.subMap(['genome', 'hd_bin', 'min_counts']))
        reference = SCOIGET_REFERENCE.out.h5ad.map { _meta, h5ad -> h5ad }
    }
    SCOIGET_INFER(integrated, reference, options.subMap(['genes_per_bin', 'epochs', 'smoother', 'device', 'seed']))
    SCOIGET_CALL(SCOIGET_INFER.out.h5ad, options.subMap(['resolution', 'seed']))
    def results = SCOIGET_CALL.out.h5ad
    def used = SCOIGET_PREPARE.out.versions.mix(SCOIGET_INTEGRATE.out.versions, SCOIGET_INFER.out.versions, SCOIGET_CALL.out.versions)

    if (options.report) {
        SCOIGET_EVOLVE(results, options.subMap(['bootstraps', 'seed']))
        SCOIGET_MARKERS(SCOIGET_EVOLVE.out.h5ad, options.gene_sets ?: [])
        results = SCOIGET_MARKERS.out.h5ad
        used = used.mix(SCOIGET_EVOLVE.out.versions, SCOIGET_MARKERS.out.versions)
    }

    def paired = results.map { meta, h5ad -> [meta.id, meta, h5ad] }.join(by_id)
    SCOIGET_COMPARE(
        paired.filter { row -> row.last().dna }.map { _id, meta, h5ad, patient -> [meta, h5ad, patient.dna, patient.dna_sample ?: ''] },
        options.subMap(['dna_genome']),
    )
    results = paired.filter { row -> !row.last().dna }.map { _id, meta, h5ad, _patient -> [meta, h5ad] }.mix(SCOIGET_COMPARE.out.h5ad)

    if (options.survival_expression) {
        SCOIGET_SURVIVAL(results, options.survival_expression, options.survival_outcomes, options.subMap(['survival_time', 'survival_event', 'survival_gene']))
        results = SCOIGET_SURVIVAL.out.h5ad
        used = used.mix(SCOIGET_SURVIVAL.out.versions)
    }
    SCOIGET_EXPORT(results, options.subMap(['groups', 'report']))

    emit:
    folders  = SCOIGET_EXPORT.out.files.map { _meta, files -> files.find { path -> path.name == 'summary.json' }.parent }
    versions = used.mix(SCOIGET_COMPARE.out.versions, SCOIGET_EXPORT.out.versions)
}
