<!-- The oldest Nextflow that the pipeline supports, for machines that have none. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>scoiget</groupId>
  <artifactId>engine</artifactId>
  <version>1</version>
  <!-- Its own Groovy can't read the classes of Java 25. -->
  <dependencyManagement>
    <dependencies>
      <dependency>
        <groupId>org.apache.groovy</groupId>
        <artifactId>groovy-bom</artifactId>
        <version>4.0.33</version>
        <type>pom</type>
        <scope>import</scope>
      </dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency>
      <groupId>io.nextflow</groupId>
      <artifactId>nextflow</artifactId>
      <version>24.10.0</version>
    </dependency>
  </dependencies>
</project>
