//! Maven and Gradle, with the libraries and plugins that Debian has, so that nothing is downloaded.

use crate::sample::{Sample, files};

const HELPER: &str = r#"package shop;

import java.nio.file.*;

class Helper {
    static void attempt(String label) throws Exception {
        Path folder = Paths.get(System.getenv("ATTEMPTS")), counter = folder.resolve(label);
        Files.writeString(counter, "x", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        Path script = folder.resolve(label + "." + Files.size(counter));
        script = Files.exists(script) ? script : folder.resolve(label + ".always");
        String action = Files.exists(script) ? Files.readString(script) : "";
        if (action.equals("crash")) Runtime.getRuntime().halt(1);
        if (action.equals("hang")) {
            new ProcessBuilder("sleep", "600").start();
            Files.writeString(folder.resolve("hanging"), "");
            Thread.currentThread().join();
        }
        if (action.equals("fail")) throw new AssertionError("no answer");
    }
}
"#;

const ODD_NAMES: &str = r#"package shop;

import org.junit.runners.Parameterized;

@org.junit.runner.RunWith(Parameterized.class)
public class OddTest {
    @Parameterized.Parameters(name = "{0} it''s, #(so)")
    public static Object[] labels() { return new Object[] {"odd0", "odd1"}; }

    @Parameterized.Parameter public String label;

    @org.junit.Test public void odd() throws Exception { Helper.attempt(label); }
}
"#;

const FAILING_HOOK: &str = r#"package shop;

public class OtherTest {
    @org.junit.BeforeClass public static void open() { throw new IllegalStateException("cannot open"); }
    @org.junit.Test public void one() {}
}
"#;

/// Its daemon is shared between the tests, and ends soon after them.
const GRADLE: &str = "gradle --offline -Dorg.gradle.daemon.idletimeout=20000 test";

/// A class with one test for each label.
fn class(name: &str, labels: &[&str]) -> String {
    let test = |label: &&str| {
        format!(
            "    @org.junit.Test public void {label}() throws Exception {{ Helper.attempt(\"{label}\"); }}\n"
        )
    };
    format!(
        "package shop;\n\npublic class {name} {{\n{}}}\n",
        String::from_iter(labels.iter().map(test))
    )
}

/// Surefire writes a class's results only once that is done, so each test has a class of its own.
fn sample_with(
    command: &'static str,
    build_file: (&'static str, &str),
    report: &'static str,
) -> Sample {
    Sample {
        files: files([
            build_file,
            ("src/test/java/shop/Helper.java", HELPER),
            ("src/test/java/shop/CartTest.java", &class("CartTest", &["adds"])),
            ("src/test/java/shop/LinkTest.java", &class("LinkTest", &["connects"])),
            ("src/test/java/shop/SumTest.java", &class("SumTest", &["totals"])),
        ]),
        command,
        test_file: "src/test/java/shop/LinkTest.java",
        junit: Some((command, files([]), report)),
        odd_names: (
            files([
                ("src/test/java/shop/OddTest.java", ODD_NAMES),
                ("src/test/java/shop/NearTest.java", &class("NearTest", &["bystander"])),
            ]),
            2,
        ),
        build_error: files([("src/test/java/shop/OtherTest.java", "class (\n")]),
        outside_error: files([("src/test/java/shop/OtherTest.java", FAILING_HOOK)]),
        new_test: files([(
            "src/test/java/shop/SumTest.java",
            &class("SumTest", &["totals", "fresh"]),
        )]),
        repeats: 3,
        ..Sample::default()
    }
}

mod maven {
    use super::*;

    const POM: &str = r#"<project><modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
  <build><plugins>
    <plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.0</version></plugin>
    <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
    <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version>
      <configuration><runOrder>alphabetical</runOrder></configuration></plugin>
  </plugins></build>
</project>"#;

    fn sample() -> Sample {
        let command = "mvn -o -B -Dmaven.repo.local=/usr/share/maven-repo test";
        let stopping = format!("{command} -Dsurefire.skipAfterFailureCount=1").leak();
        Sample {
            bail_out: Some((stopping, files([]))),
            hanging_name: "shop.LinkTest",
            announcement: "Running shop.LinkTest",
            ..sample_with(
                command,
                ("pom.xml", POM),
                "target/surefire-reports/TEST-shop.LinkTest.xml",
            )
        }
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);
}

mod gradle {
    use super::*;

    const BUILD: &str = "plugins { id 'java' }\n\
        dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n";

    fn sample() -> Sample {
        let command = GRADLE;
        Sample {
            bail_out: Some((format!("{command} --fail-fast").leak(), files([]))),
            ..sample_with(
                command,
                ("build.gradle", BUILD),
                "build/test-results/test/TEST-shop.LinkTest.xml",
            )
        }
    }

    checks!(a_test_has_one_history_and_one_entry_whichever_way_it_ran);
}

/// JUnit 5's names have brackets, and a display name does not show its method.
#[test]
fn gradle_retries_the_tests_of_junit_5() {
    let jars = "include: ['junit-jupiter-api.jar', 'junit-jupiter-engine.jar', 'junit-platform-*s.jar', 'junit-platform-engine.jar', 'junit-platform-launcher.jar', 'opentest4j.jar']";
    let build = format!(
        "plugins {{ id 'java' }}\ntest {{ useJUnitPlatform() }}\n\
         dependencies {{ testImplementation fileTree(dir: '/usr/share/java', {jars}) }}\n"
    );
    let source = r#"package shop;
import org.junit.jupiter.api.*;
class NamedTest {
    @Test void plain() throws Exception { Helper.attempt("odd0"); }
    @Nested class Inner { @Test @DisplayName("it's a * name") void named() throws Exception { Helper.attempt("odd1"); } }
}"#;
    let project = files([
        ("build.gradle", &build),
        ("src/test/java/shop/Helper.java", HELPER),
        ("src/test/java/shop/NamedTest.java", source),
    ]);
    let trial = Sample { files: project, ..Sample::default() }.start();
    ["odd0", "odd1"].iter().for_each(|label| trial.script(label, 1, "fail"));
    trial.run("--retries 1", GRADLE, 0);
    assert_eq!([trial.attempts("odd0"), trial.attempts("odd1")], [2, 2]);
}
