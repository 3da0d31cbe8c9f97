// What became of each patient, once all have finished or failed.

def listOutcomes(List patients, List folders) {
    def finished = folders.collect { folder -> folder.name } as Set
    return patients.collect { patient ->
        patient.id in finished
            ? [patient: patient.name, result: 'patients/' + patient.id, traits: patient.traits]
            : [patient: patient.name, error: explainFailure(patient), traits: patient.traits]
    }
}

// A failed task emits nothing, so the error strategy in conf/base.config leaves a note of it.
def explainFailure(Map patient) {
    def folder = workflow.workDir.resolve("failures/${workflow.sessionId}/${workflow.runName}/${patient.id}")
    def notes = folder.exists() ? folder.listFiles().toList().toSorted { note -> note.name } : []
    def causes = notes.collect { note ->
        def (stage, status, directory) = note.readLines()
        def section = stage == 'prepare' ? " (section ${patient.sections[note.name.tokenize('.').last().toInteger() - 1].sample})" : ''
        "${stage}${section}: ${readCause(status, file(directory, glob: false))} (in ${directory})"
    }
    return causes.join('\n') ?: 'A task failed; .nextflow.log has the cause.'
}

def readCause(String status, directory) {
    if (status == 'killed') {
        return 'Killed at every attempt, most likely for memory or time.'
    }
    def errors = directory.resolve('.command.err')
    def lines = errors.exists() ? errors.readLines('UTF-8').findAll { line -> line.trim() } : []
    def start = lines.findLastIndexOf { line -> line.startsWith('Error: ') }
    if (start >= 0) {
        return lines.drop(start).join(' ') - 'Error: '
    }
    return "Exit status ${status}. ${lines ? lines.last() : ''}"
}

def reportOutcomes(List outcomes, outdir) {
    def failed = outcomes.findAll { outcome -> outcome.error }
    def line = "${outcomes.size() - failed.size()} of ${outcomes.size()} patient(s) finished. Open ${outdir.resolve('cohort.html').toUriString()}"
    if (failed) {
        log.error(([line] + failed.collect { outcome -> "Patient ${outcome.patient} failed in ${outcome.error}" }).join('\n'))
    }
    else {
        log.info(line)
    }
}

// The files of earlier results, by patient, as their summaries list them.
def listPublished(outdir) {
    def folder = outdir.resolve('patients')
    return (folder.isDirectory() ? folder.listFiles().toList() : []).collectEntries { result -> [result.name, listResult(result)] }
}

def listResult(folder) {
    try {
        def names = new groovy.json.JsonSlurper().parseText(folder.resolve('summary.json').text).files ?: []
        return names.findAll { name -> !name.startsWith('/') && !('..' in name.tokenize('/')) }
    }
    catch (Exception _unreadable) {
        return []
    }
}

// Publishing only adds and replaces. An old report must not stay beside new tables, and the user's own files must.
def retireFiles(outdir, Map earlier, List folders) {
    folders.each { folder ->
        earlier[folder.name]?.findAll { name -> !folder.resolve(name).exists() }?.each { name ->
            outdir.resolve("patients/${folder.name}/${name}").delete()
        }
    }
}

// The cohort's files that not every run writes: an old comparison must not stay beside a new page.
def retireCohortFiles(outdir, folder) {
    def figures = [['frequencies', 'oncoprint', 'groups', 'patients', 'quality'], ['png', 'pdf', 'svg']].combinations()
    def names = figures.collect { parts -> 'cohort_figures/' + parts.join('.') } + 'cohort_comparison.tsv'
    names.findAll { name -> !folder.resolve(name).exists() }.each { name -> outdir.resolve(name).delete() }
}
