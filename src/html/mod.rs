//! Pages for a browser or a webview. Each is a single file that loads no other resource.
//!
//! `maud` escapes every value. As a second defence, each page's content security policy lets only
//! its own script run.

mod evidence;
mod trend;
mod triage;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

pub use evidence::evidence_page;
pub use triage::{TriageHeading, triage_page};

use crate::findings::{Line, Linker, Piece};
use crate::model::safe;

fn document(title: &str, style: &str, script: Option<&str>, body: Markup) -> String {
    // A browser normalises line ends to `\n` before it hashes a script, so we must too.
    let script = script.map(|script| script.replace('\r', ""));
    let mut policy =
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src 'unsafe-inline'"
            .to_owned();
    if let Some(script) = &script {
        policy += &format!("; script-src 'sha256-{}'", STANDARD.encode(Sha256::digest(script)));
    }
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(include_str!("common.css"))) (PreEscaped(style)) }
            }
            body {
                (body)
                @if let Some(script) = script { script { (PreEscaped(script)) } }
            }
        }
    };
    page.into_string() + "\n"
}

fn line(line: &Line, link: Linker) -> Markup {
    html! {
        @for piece in line.pieces() {
            @match piece {
                Piece::Words(words) => (words),
                Piece::Strong(words) => strong { (words) },
                Piece::UserText(text) => code { (safe::line(text)) },
                Piece::Link(text, to) => a href=[link(to)] { code { (safe::line(text)) } },
                Piece::WebLink(text, address) => a href=(address) rel="noreferrer" { code { (safe::line(text)) } },
            }
        }
    }
}
