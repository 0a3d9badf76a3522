//! `flakepacket.json`. Its schema is `docs/schemas/flakepacket.schema.json`.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{LabelledReport, Packet, PacketTest};
use crate::evidence::{Classification, Counts, SignatureCount};
use crate::model::{Key, Status, safe};
use crate::report::Signature;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PacketJson<'a> {
    schema_version: &'static str,
    reports: Vec<PacketReportJson<'a>>,
    summary: BTreeMap<Classification, usize>,
    tests: Vec<PacketTestJson<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PacketReportJson<'a> {
    label: &'a str,
    sha256: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    suite_errors: Vec<SuiteErrorJson<'a>>,
}

#[derive(Serialize)]
struct SuiteErrorJson<'a> {
    suite: &'a str,
    signature: &'a Signature,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PacketTestJson<'a> {
    #[serde(flatten)]
    key: &'a Key,
    classification: Classification,
    counts: Counts,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    shared_key: bool,
    observations: Vec<PacketObservationJson<'a>>,
    signatures: &'a [SignatureCount<'a>],
}

#[derive(Serialize)]
struct PacketObservationJson<'a> {
    report: &'a str,
    status: Status,
    signature: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<&'a str>,
}

impl Packet<'_> {
    pub fn to_json(&self) -> String {
        safe::json(&PacketJson {
            schema_version: "1",
            reports: self.reports.iter().map(report).collect(),
            summary: self.summary(),
            tests: self.tests.iter().map(test).collect(),
        })
    }
}

fn report<'a>(LabelledReport { label, input }: &'a LabelledReport) -> PacketReportJson<'a> {
    let suite_errors = (input.report.suite_errors.iter())
        .map(|error| SuiteErrorJson { suite: &error.suite, signature: &error.failure.signature });
    PacketReportJson { label, sha256: &input.sha256, suite_errors: suite_errors.collect() }
}

fn test<'a>(test: &'a PacketTest) -> PacketTestJson<'a> {
    let observations = test.executions.iter().flat_map(|(label, execution)| {
        execution.attempts.iter().map(|attempt| PacketObservationJson {
            report: label,
            status: attempt.status,
            signature: attempt.failure.as_ref().map(|failure| failure.signature.id.as_str()),
            variant: execution.variant.as_deref(),
        })
    });
    PacketTestJson {
        key: test.key,
        classification: test.classification(),
        counts: test.counts,
        shared_key: test.has_duplicate_name(),
        observations: observations.collect(),
        signatures: &test.signatures,
    }
}
