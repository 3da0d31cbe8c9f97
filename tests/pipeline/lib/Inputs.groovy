// Inputs for the nf-test files. Each is made by the command line when it is first asked for, once in a run of nf-test.
class Inputs {
    static final File FOLDER = new File(".nf-test/inputs-${ProcessHandle.current().pid()}").absoluteFile
    static final List STAGES = ['prepare', 'integrate', 'infer', 'call', 'evolve', 'markers', 'export']

    // A file of the simulated patient, such as 'section1/outs' or 'truth/dna.seg'.
    static String simulated(String name) {
        return make('simulate', ['--spots', '500', '--clones', '2', '--sections', '2', '--seed', '2']) + '/' + name
    }

    static String healthy() {
        return make('simulate', ['--spots', '300', '--clones', '0'], 'healthy') + '/section1/outs'
    }

    // What a stage writes for that patient's first section.
    static String after(String stage) {
        def index = STAGES.indexOf(stage)
        return make(stage, [index ? after(STAGES[index - 1]) : simulated('section1/outs'), '--threads', '1'])
    }

    static String written(String name, String text) {
        FOLDER.mkdirs()
        def file = new File(FOLDER, name)
        file.text = text.stripIndent().trim() + '\n'
        return file.path
    }

    static String expression() {
        return written('expression.csv', 'gene,a,b,c,d,e,f\nERBB2,9.5,8.5,7.5,1.5,2.5,3.5')
    }

    static String outcomes() {
        return written('outcomes.csv', 'patient,time,event\na,1,1\nb,3,1\nc,5,0\nd,2,1\ne,4,0\nf,6,1')
    }

    // The value of a Python expression of `adata`, as text.
    static String ask(String h5ad, String expression) {
        return execute(['python3', '-c', "import sys, anndata; adata = anndata.read_h5ad(sys.argv[1]); print(${expression})", h5ad])
    }

    private static String make(String command, List arguments, String name = command) {
        def output = new File(FOLDER, command in ['simulate', 'export'] ? name : name + '.h5ad')
        if (!output.exists()) {
            execute(['scoiget', command, *arguments, '-o', output.path])
        }
        return output.path
    }

    private static String execute(List command) {
        def process = command*.toString().execute()
        def (output, errors) = [new StringBuilder(), new StringBuilder()]
        process.waitForProcessOutput(output, errors)
        assert process.exitValue() == 0, errors
        return output.toString().trim()
    }
}
