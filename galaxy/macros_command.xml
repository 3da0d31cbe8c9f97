<macros>
    <!-- Command lines. Each tool's is @BEGIN@, the executable with its arguments, and @END@. -->

    <token name="@NAMES@"><![CDATA[
#import json
#import re

## The name that the user sees. Galaxy's `name` has turned its quotes into __sq__ and the like.
#def identify($dataset)
    #if $dataset.element_identifier == $dataset.name
        #return $dataset.unsanitized.name
    #end if
    #return str($dataset.element_identifier)
#end def

#def describe($datasets)
    #set $pairs = []
    #for $dataset in filter(None, $datasets)
        #silent $pairs.append([$identify($dataset), str($dataset)])
    #end for
    #return $pairs
#end def
    ]]></token>

    <token name="@BEGIN@"><![CDATA[
@NAMES@
#import shlex
#set $links = []

## An option and its value, if it has one. What users type reaches the shell only through here, quoted.
#def option($flag, $value)
    #if $value and str($value).strip()
        #return $flag + ' ' + shlex.quote(str($value).strip())
    #end if
    #return ''
#end def

## Galaxy's own file names mean nothing to users, so messages get a link that is named after the dataset.
#def link($dataset, $links)
    #set $folder = 'input%d' % (len($links) + 1)
    #set $path = $folder + '/' + (re.sub(r'[^\w .-]|^\.|\.(?=mtx)', '_', $identify($dataset))[:60] or '_')
    #silent $links.append("mkdir %s && ln -s '%s' '%s' &&" % ($folder, $dataset, $path))
    #return $path
#end def

#def file_option($flag, $dataset, $links)
    #return $option($flag, $link($dataset, $links)) if $dataset else ''
#end def

## A function, so that the links which its arguments name can be made before it runs.
analyze() {
    ]]></token>

    <token name="@END@"><![CDATA[
; } ;
status=0;
${' '.join($links)}
analyze > summary.log 2> run.log || status=\$?;
python '$__tool_directory__/explain.py' summary.log run.log;
(exit \$status)
    ]]></token>

    <token name="@PRINT_REPORT@"><![CDATA[
#if $advanced.report
    && python '$__tool_directory__/print_report.py' results
#end if
    ]]></token>

    <token name="@THREADS@">--threads "\${GALAXY_SLOTS:-1}"</token>

    <!-- pair_files.py turns this into the inputs of the command, each with its name and its own files. -->
    <xml name="pair_files" tokens="sections,all_sections">
        <configfiles>
            <configfile name="files"><![CDATA[
@NAMES@
#set $listed = {'sections': $describe(@SECTIONS@), 'all_sections': @ALL_SECTIONS@}
#set $listed['positions'] = $describe($positions)
#set $listed['images'] = $describe($images)
#set $listed['annotations'] = $describe($annotations)
#set $listed['alleles'] = $describe($alleles)
#set $listed['outlines'] = $describe($reading.outlines)
#echo json.dumps($listed)
            ]]></configfile>
        </configfiles>
    </xml>

    <token name="@PAIR_FILES@">python '$__tool_directory__/pair_files.py' '$files'</token>

    <token name="@PREPARE_ARGUMENTS@"><![CDATA[
$option('--sample-key', $reading.sample_key)
$option('--genome', $reading.genome)
$file_option('--gtf', $reading.gtf, $links)
$option('--hd-bin', $reading.hd_bin)
--min-counts $reading.min_counts
    ]]></token>

    <token name="@INTEGRATE_ARGUMENTS@"><![CDATA[
$option('--reference-key', $reference.reference_key)
#if $reference.reference_cat
    #for $label in re.split(r'[\r\n|]', str($reference.reference_cat))
        $option('--reference-cat', $label)
    #end for
#end if
    ]]></token>

    <token name="@INFER_ARGUMENTS@"><![CDATA[
$option('--ploidy', $ploidy)
$file_option('--reference', $advanced.reference, $links)
--genes-per-bin $advanced.genes_per_bin
--epochs $advanced.epochs
--smoother '$advanced.smoother'
--device '$advanced.device'
    ]]></token>

    <token name="@COMPARE_ARGUMENTS@"><![CDATA[
$file_option('--dna', $compare.dna, $links)
$option('--dna-genome', $compare.dna_genome)
$option('--dna-sample', $compare.dna_sample)
    ]]></token>

    <token name="@SURVIVAL_ARGUMENTS@"><![CDATA[
$file_option('--survival-expression', $survival.survival_expression, $links)
$file_option('--survival-outcomes', $survival.survival_outcomes, $links)
$option('--survival-time', $survival.survival_time)
$option('--survival-event', $survival.survival_event)
#if $survival.survival_gene
    #for $gene in re.split(r'[\s,;]+', str($survival.survival_gene))
        $option('--survival-gene', $gene)
    #end for
#end if
    ]]></token>
</macros>
