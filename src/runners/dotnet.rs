//! .NET's frameworks, on VSTest or on Microsoft.Testing.Platform.

use super::Runner;
use super::project::{ProjectFolder, Retries, Setup, Step, run, unless};
use crate::source::Language;

/// Each of these in a project's file puts it on Microsoft.Testing.Platform.
const PLATFORM_SIGNS: &[&str] = &[
    "MSTest.Sdk",
    "<EnableMSTestRunner>true",
    "<EnableNUnitRunner>true",
    "<UseMicrosoftTestingPlatformRunner>true",
    "<TestingPlatformDotnetTestSupport>true",
    "\"TUnit",
];

pub struct Dotnet;

impl Runner for Dotnet {
    fn id(&self) -> &'static str {
        "dotnet"
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let frameworks =
            [("xUnit", "xunit"), ("NUnit", "NUnit"), ("MSTest", "MSTest"), ("TUnit", "\"TUnit")];
        let with = |(name, package)| Some((name, folder.file_with(&["*.csproj"], &[package])?));
        let (name, project) = frameworks.into_iter().find_map(with)?;
        let steps = steps_on_the_platform(folder, name, project).unwrap_or_else(|| {
            let add = [run("dotnet add package JunitXml.TestLogger")];
            let logger = unless(folder.has(project, &["JunitXml.TestLogger"]), add);
            logger.into_iter().chain([run("dotnet test --logger junit")]).collect()
        });
        Some(Setup {
            steps,
            retries: if name == "xUnit" { Retries::Absent } else { Retries::Hidden(Vec::new()) },
            report_path: Some("TestResults/"),
            ..folder.setup(name, Language::CSharp, project)
        })
    }

    fn own_folders(&self) -> &[&str] {
        &["TestResults/"]
    }
}

/// Microsoft.Testing.Platform ignores or refuses `--logger`, and has flags of its own.
fn steps_on_the_platform(folder: &ProjectFolder, name: &str, project: &str) -> Option<Vec<Step>> {
    // From .NET 10 on, this setting makes `dotnet test` accept those flags. In earlier versions they
    // must follow `--`.
    let is_native = folder.has_here_or_above("global.json", &["Microsoft.Testing.Platform"]);
    let is_on_it = is_native
        || folder.has(project, PLATFORM_SIGNS)
        || folder.has_here_or_above("Directory.Build.props", PLATFORM_SIGNS);
    let has_trx = name == "xUnit"
        || folder.has(project, &["MSTest.Sdk", "\"TUnit\"", "Extensions.TrxReport"]);
    let mut steps =
        unless(has_trx, [run("dotnet add package Microsoft.Testing.Extensions.TrxReport")]);
    let flag = if name == "xUnit" { "--report-xunit-trx" } else { "--report-trx" };
    // `dotnet run` starts the tests as a program, which works however `dotnet test` is set up.
    steps.push(run(&format!("dotnet {} {flag}", if is_native { "test" } else { "run --" })));
    is_on_it.then_some(steps)
}
