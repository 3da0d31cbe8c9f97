<tool id="scoiget_cohort" name="SCOIGET cohort" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>finds the gains and losses that patients share</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements"/>
    <command detect_errors="exit_code"><![CDATA[
@BEGIN@
#for $number, $result in enumerate($inputs)
    scoiget-export '$link($result, $links)' --no-report @THREADS@ --outdir patients/$number > /dev/null &&
#end for
scoiget-cohort --patients '$patients'
    $file_option('--samplesheet', $samplesheet, $links)
    $option('--compare-key', $compare_key)
    #if $compare_cat
        #for $label in str($compare_cat).splitlines()
            $option('--compare-cat', $label)
        #end for
    #end if
    --outdir results
@END@
    ]]></command>
    <configfiles>
        <configfile name="patients"><![CDATA[
@NAMES@
#set $listed = []
#for $number, $result in enumerate($inputs)
    #silent $listed.append({'patient': $identify($result).removesuffix('.h5ad'), 'result': 'patients/%d' % $number})
#end for
#echo json.dumps($listed)
        ]]></configfile>
    </configfiles>
    <inputs>
        <param name="inputs" type="data" format="h5ad" multiple="true" label="SCOIGET's results, one for each patient"
            help="The datasets named Whole result as AnnData. Rename each to its patient, or put them in a collection under the patients' names."/>
        <param argument="--samplesheet" type="data" format="@TABLE_FORMATS@" optional="true" label="Table of patients"
            help="It has a column named patient. Its other columns, such as subtype, are shown beside the plots."/>
        <expand macro="text" argument="--compare-key" label="Column whose groups are compared" help="A heading in that table, such as response."/>
        <expand macro="text" argument="--compare-cat" area="true" label="The two groups" help="One on each line. Needed only if that column has more than two."/>
    </inputs>
    <outputs>
        <collection name="tables" type="list" label="More tables (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;(?!cohort\.|recurrent\.).+)\.tsv$" directory="results" format="tabular"/>
        </collection>
        <collection name="figures_pdf" type="list" label="Figures as PDF (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.pdf$" directory="results/figures" format="pdf"/>
        </collection>
        <collection name="figures" type="list" label="Figures (${tool.name} on ${on_string})">
            <discover_datasets pattern="(?P&lt;designation&gt;.+)\.png$" directory="results/figures" format="png"/>
        </collection>
        <expand macro="result" name="clone_segments" format="tabular" file="cohort_clones.seg" label="Segments of each clone, for IGV"/>
        <expand macro="result" name="segments" format="tabular" file="cohort.seg" label="Segments of each patient, for IGV or GISTIC"/>
        <expand macro="result" name="table" format="tabular" file="cohort.tsv" label="Patients"/>
        <expand macro="result" name="recurrent" format="tabular" file="recurrent.tsv" label="Recurrent gains and losses"/>
        <expand macro="result" name="page" format="html" file="cohort.html" label="Cohort page, to download"/>
    </outputs>
    <tests>
        <test expect_num_outputs="8">
            <param name="inputs" value="called.h5ad,marked.h5ad" ftype="h5ad"/>
            <output name="table" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="(called|marked)\ttumor\t.*" n="2"/>
                </assert_contents>
            </output>
            <output name="segments" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="marked\t5\t\d+\t\d+\t\d+\t-.*"/>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_text text="2 of 2 patient(s) are counted"/>
            </assert_stdout>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Lays the patients' copy number side by side, finds the gains and losses that recur more often than by chance, and can
compare two groups of patients. Run **SCOIGET** on each patient first, with the same genome.

**How to read the result**

Start with **Figures** and **Recurrent gains and losses**. Patients whose result was inconclusive are listed, but not
counted. The **Cohort page** holds it all; download it and open it in your browser. Its links to the patients' own
reports do not work outside a results folder.
    ]]></help>
    <expand macro="citations"/>
</tool>
