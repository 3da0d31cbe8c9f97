<macros>
    <import>macros_command.xml</import>
    <import>macros_forms.xml</import>
    <import>macros_outputs.xml</import>
    <import>macros_tests.xml</import>
    <import>macros_help.xml</import>

    <token name="@TOOL_VERSION@">0.2.0</token>
    <token name="@VERSION_SUFFIX@">0</token>
    <token name="@PROFILE@">24.2</token>
    <!-- Galaxy takes an uploaded tar.gz for a gz unless it unpacks it. -->
    <token name="@SECTION_FORMATS@">tar,tar.gz,tar.bz2,tgz,gz,zip,visium.tar.gz,spatialdata.zip,h5,h5ad,csv,tsv,tabular,txt</token>
    <token name="@TABLE_FORMATS@">csv,tsv,tabular,txt</token>

    <xml name="requirements">
        <edam_topics>
            <edam_topic>topic_3958</edam_topic>
            <edam_topic>topic_2640</edam_topic>
        </edam_topics>
        <requirements>
            <requirement type="package" version="@TOOL_VERSION@">scoiget</requirement>
            <container type="docker">scoiget:@TOOL_VERSION@</container>
        </requirements>
        <required_files>
            <include path="explain.py"/>
            <include path="macros_forms.xml"/>
            <include path="pair_files.py"/>
            <include path="print_report.py"/>
            <include path="scoiget_cohort.xml"/>
        </required_files>
        <version_command>scoiget --version</version_command>
    </xml>

    <xml name="citations">
        <citations>
            <citation type="doi">10.3390/diagnostics15243169</citation>
            <yield/>
        </citations>
    </xml>
    <token name="@DOI_HARMONY@">10.1038/s41592-019-0619-0</token>
    <token name="@DOI_LEIDEN@">10.1038/s41598-019-41695-z</token>
    <token name="@DOI_PAGA@">10.1186/s13059-019-1663-x</token>
</macros>
