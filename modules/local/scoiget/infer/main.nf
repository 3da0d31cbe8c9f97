include { flags ; nameImage ; quote ; recordVersion } from '../shell'

process SCOIGET_INFER {
    tag "${meta.id}"
    label 'process_medium'
    label 'process_gpu'

    conda "${moduleDir}/environment.yml"
    container { nameImage() }

    input:
    tuple val(meta), path(h5ad), val(ploidy)
    path reference, stageAs: 'reference/*'
    val options

    output:
    tuple val(meta), path("${prefix}.inferred.h5ad"), emit: h5ad
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id
    """
    scoiget-infer \\
        ${quote(h5ad)} \\
        ${flags([ploidy: ploidy, reference: reference ? reference.toString() : null] + options)} \\
        --threads ${task.cpus} \\
        --output ${prefix}.inferred.h5ad \\
        ${args}
    ${recordVersion(task, 'scoiget-infer --version')}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id
    """
    touch ${prefix}.inferred.h5ad
    ${recordVersion(task, 'echo scoiget stub')}
    """
}
