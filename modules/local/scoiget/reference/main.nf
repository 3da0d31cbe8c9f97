include { flags ; nameImage ; quote ; recordVersion } from '../shell'

process SCOIGET_REFERENCE {
    tag "${meta.id}"
    label 'process_medium'

    conda "${moduleDir}/environment.yml"
    container { nameImage() }

    input:
    tuple val(meta), path(inputs, arity: '1..*', stageAs: 'normal?/*')
    path gtf
    val options

    output:
    tuple val(meta), path("${prefix}.h5ad"), emit: h5ad
    path 'versions.yml', emit: versions

    when:
    task.ext.when == null || task.ext.when

    script:
    def args = task.ext.args ?: ''
    prefix = task.ext.prefix ?: meta.id
    """
    scoiget-reference \\
        ${inputs.collect { input -> quote(input) }.join(' ')} \\
        ${flags([sample: (1..inputs.size()).collect { number -> "normal${number}" }, gtf: gtf ? gtf.toString() : null] + options)} \\
        --threads ${task.cpus} \\
        --output ${prefix}.h5ad \\
        ${args}
    ${recordVersion(task, 'scoiget-reference --version')}
    """

    stub:
    prefix = task.ext.prefix ?: meta.id
    """
    touch ${prefix}.h5ad
    ${recordVersion(task, 'echo scoiget stub')}
    """
}
