#!/usr/bin/env nextflow

// SCOIGET on a cohort. docs/pipeline.md is the manual.

include { SCOIGET_COHORT                        } from './modules/local/scoiget/cohort'
include { ANALYZE_PATIENTS                      } from './subworkflows/local/patients'
include { READ_SAMPLESHEET ; SIMULATE_COHORT    } from './subworkflows/local/samplesheet'
include { checkImage ; readOptions ; writeHelp  } from './subworkflows/local/parameters'
include { listOutcomes ; listPublished          } from './subworkflows/local/outcomes'
include { reportOutcomes ; retireFiles          } from './subworkflows/local/outcomes'
include { retireCohortFiles                     } from './subworkflows/local/outcomes'

workflow SCOIGET {
    take:
    options // every parameter, checked and typed

    main:
    def earlier = listPublished(options.outdir)
    def sheet = options.input ? channel.value(options.input) : SIMULATE_COHORT()
    def cohort = READ_SAMPLESHEET(sheet, options)
    def analysis = ANALYZE_PATIENTS(cohort.patients, options)

    // The list of folders closes when every patient has finished or failed.
    def outcomes = analysis.folders
        .toSortedList { a, b -> a.name <=> b.name }
        .map { folders -> [folders] }
        .combine(cohort.patients.toList().map { patients -> [patients] })
        .map { folders, patients ->
            retireFiles(options.outdir, earlier, folders)
            [listOutcomes(patients, folders), folders]
        }
    def page = SCOIGET_COHORT(outcomes, options.subMap(['compare_key', 'compare_cat']))
    page.page.map { path -> retireCohortFiles(options.outdir, path.parent) }
    // Only once there is a page to open: a run that was canceled has none.
    outcomes.combine(page.page).map { listed, _folders, _page -> reportOutcomes(listed, options.outdir) }

    cohort.versions
        .mix(analysis.versions, page.versions)
        .map { versions -> versions.text }
        .unique()
        .mix(channel.of("Workflow:\n    scoiget: ${workflow.manifest.version}\n    nextflow: ${nextflow.version}\n".toString()))
        .collectFile(name: 'software_versions.yml', storeDir: options.outdir.resolve('pipeline_info'), sort: true, cache: false)
}

workflow {
    if (params.help.toString() != 'false') {
        println(writeHelp())
    }
    else {
        def options = readOptions()
        checkImage()
        SCOIGET(options)
    }
}
