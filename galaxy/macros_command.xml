<macros>
    <!-- Command lines. Each tool's is @BEGIN@, the executable with its arguments, and @END@. -->

    <token name="@BEGIN@"><![CDATA[
#import re
#import shlex
#set $links = []

## An option and its value, if it has one. What users type reaches the shell only through here, quoted.
#def option($flag, $value)
    #if $value and str($value).strip()
        #return $flag + ' ' + shlex.quote(str($value).strip())
    #end if
    #return ''
#end def

## The name that the user sees. Galaxy's `name` has turned its quotes into __sq__ and the like.
#def identify($dataset)
    #if $dataset.element_identifier == $dataset.name
        #return $dataset.unsanitized.name
    #end if
    #return str($dataset.element_identifier)
#end def

## That name, without extensions and control characters.
#def stem($dataset)
    #set $text = re.sub(r'[\x00-\x1f\x7f]', ' ', $identify($dataset)).strip()
    #return re.sub(r'(?i)(?<=.)(\.(h5ad|h5|zarr|tar|tgz|gz|bz2|zip|csv|tsv|txt|parquet|geojson))+\Z', '', $text)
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

    <!-- The history shows only the start of a job's output: on failure that must be the error, and else the verdict. -->
    <token name="@END@"><![CDATA[
; } ;
status=0;
${' '.join($links)}
analyze > summary.log 2> run.log || status=\$?;
if [ \$status = 0 ]; then sed '/^Open /d' summary.log; fi;
sed -n '/^Error: /,\$p' run.log >&2;
sed '/^Error: /,\$d' run.log >&2;
(exit \$status)
    ]]></token>

    <token name="@PRINT_REPORT@"><![CDATA[
#if $advanced.report
    && python '$__tool_directory__/print_report.py' results
#end if
    ]]></token>

    <token name="@THREADS@">--threads "\${GALAXY_SLOTS:-1}"</token>

    <!-- Sections share barcodes, so another section's file would fit and be wrong: they are paired by name.
         The tool sets $sections, and $alone where there is no other section to confuse. -->
    <token name="@PREPARE_ARGUMENTS@"><![CDATA[
#for $section in $sections
    #set $name = $stem($section)
    '$link($section, $links)'
    $option('--sample', $name)
    #for $flag, $given in [('--positions', $positions), ('--annotations', $annotations), ('--outlines', $reading.outlines)]
        #set $files = list(filter(None, $given))
        #set $names = list(map(self.stem, $files))
        #set $folded = list(map(str.lower, $names))
        #if $alone and len($files) == 1
            $file_option($flag, $files[0], $links)
        #elif $folded.count($name.lower()) == 1
            $file_option($flag, $files[$folded.index($name.lower())], $links)
        #elif $files
            #set $message = 'Error: Section %s needs one file of %s with its own name, and those given are: %s. Rename them to match.' % ($name, $flag[2:], ', '.join($names))
            #silent $links.append('printf "%%s\\n" %s >&2 && exit 1;' % shlex.quote($message))
        #end if
    #end for
#end for
$option('--sample-key', $reading.sample_key)
$option('--genome', $reading.genome)
$file_option('--gtf', $reading.gtf, $links)
$option('--hd-bin', $reading.hd_bin)
--min-counts $reading.min_counts
    ]]></token>

    <token name="@INTEGRATE_ARGUMENTS@"><![CDATA[
$option('--reference-key', $reference.reference_key)
#if $reference.reference_cat
    #for $label in str($reference.reference_cat).splitlines()
        $option('--reference-cat', $label)
    #end for
#end if
    ]]></token>

    <token name="@INFER_ARGUMENTS@"><![CDATA[
$option('--ploidy', $ploidy)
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
