include { flags ; nameImage ; quote ; recordVersion } from '../shell'

process SCOIGET_COHORT {
    tag 'cohort'
    label 'process_single'

    conda "${moduleDir}/environment.yml"
    container { nameImage() }

    input:
    tuple val(patients), path(results, stageAs: 'patients/*')
    val options

    output:
    path 'cohort.tsv', emit: table
    path 'cohort.html', emit: page
    path '{cohort_*.tsv,recurrent.tsv}', emit: tables
    path 'cohort*.seg', emit: segments
    path 'cohort_figures/*', emit: figures, optional: true
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    """
    printf %s ${quote(groovy.json.JsonOutput.toJson(patients))} > patients.json
    scoiget-cohort \\
        --patients patients.json \\
        ${flags(options)} \\
        --outdir . \\
        ${args}
    ${recordVersion(task, 'scoiget-cohort --version')}
    """

    stub:
    """
    mkdir cohort_figures
    touch cohort.{tsv,html,seg} cohort_clones.seg cohort_{arms,genes,frequencies,quality}.tsv recurrent.tsv
    touch cohort_figures/{frequencies,oncoprint,patients,quality}.{png,pdf,svg}
    ${options.compare_key ? 'touch cohort_comparison.tsv cohort_figures/groups.{png,pdf,svg}' : ''}
    ${recordVersion(task, 'echo scoiget stub')}
    """
}
