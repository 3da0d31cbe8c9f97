include { flags ; nameImage ; quote ; recordVersion } from '../shell'

process SCOIGET_PREPARE {
    tag "${meta.id}"
    label 'process_low'

    conda "${moduleDir}/environment.yml"
    container { nameImage() }

    input:
    tuple val(meta), path(section, stageAs: 'section/*'), path(annotations, stageAs: 'annotations/*'), path(positions, stageAs: 'positions/*'), path(outlines, stageAs: 'outlines/*'), path(alleles, stageAs: 'alleles/*'), path(companions, stageAs: 'section/*')
    path gtf, stageAs: 'gtf/*'
    val options

    output:
    tuple val(meta), path("${prefix}.prepared.h5ad"), emit: h5ad
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id
    """
    scoiget-prepare \\
        ${quote(section)} \\
        ${flags([sample: meta.sample, annotations: annotations, positions: positions, outlines: outlines, alleles: alleles, gtf: gtf] + options)} \\
        --threads ${task.cpus} \\
        --output ${prefix}.prepared.h5ad \\
        ${args}
    ${recordVersion(task, 'scoiget-prepare --version')}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id
    """
    touch ${prefix}.prepared.h5ad
    ${recordVersion(task, 'echo scoiget stub')}
    """
}
