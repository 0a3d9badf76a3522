//! Reads the client's frames, and repairs or drops those that tower-lsp cannot handle.
//!
//! tower-lsp stops at the first bad frame, and Neovim does send a buffer's invalid bytes as they
//! are. tower-lsp also refuses `"params": null` and any capability that it does not know, and does
//! not stop at `exit`.

use std::io::Read;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tower_lsp::jsonrpc::{Request, Response};

use crate::model::json::parse_leniently;

/// A greater `Content-Length` is taken for a damaged header.
const MAX_FRAME_BYTES: usize = 256 * 1024 * 1024;

/// While searching for a header, this many bytes are kept, in case one has only partly arrived.
const LONGEST_HEADER: usize = 1024;

#[derive(Debug, PartialEq, Eq)]
pub enum Incoming {
    Message {
        body: String,
        is_shutdown: bool,
    },
    /// The client said `exit`, or has gone.
    Exit,
}

pub struct Frames<R> {
    input: R,
    buffer: Vec<u8>,
}

impl<R: Read> Frames<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new() }
    }

    /// Skips to the end of the next valid header, and returns its `Content-Length`.
    fn header(&mut self) -> Option<usize> {
        static HEADER: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"(?i-u)content-length:[ \t]*([0-9]{1,12})[ \t]*\r?\n(?:[a-z-]+:[^\r\n]*\r?\n)*\r?\n";
            Regex::new(pattern).expect("the pattern is valid")
        });
        loop {
            let Some(found) = HEADER.captures(&self.buffer) else {
                self.buffer.drain(..self.buffer.len().saturating_sub(LONGEST_HEADER));
                self.read_more()?;
                continue;
            };
            let length = String::from_utf8_lossy(&found[1]).parse().ok();
            self.buffer.drain(..found.get_match().end());
            if let Some(length @ ..=MAX_FRAME_BYTES) = length {
                return Some(length);
            }
        }
    }

    fn read_more(&mut self) -> Option<()> {
        let mut chunk = [0; 16 * 1024];
        match self.input.read(&mut chunk) {
            Ok(length @ 1..) => self.buffer.extend_from_slice(&chunk[..length]),
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
            _ => return None,
        }
        Some(())
    }
}

impl<R: Read> Iterator for Frames<R> {
    type Item = Incoming;

    fn next(&mut self) -> Option<Incoming> {
        loop {
            let length = self.header()?;
            while self.buffer.len() < length {
                self.read_more()?;
            }
            // A bad body stays in the buffer: if its length was wrong, the next header is in it.
            match repair(&self.buffer[..length]) {
                Some(message) => {
                    self.buffer.drain(..length);
                    return Some(message);
                }
                None => tracing::warn!("passed over a frame that is no JSON-RPC message"),
            }
        }
    }
}

fn repair(body: &[u8]) -> Option<Incoming> {
    let mut message: Value = parse_leniently(body).ok()?;
    let fields = message.as_object_mut()?;
    let method = fields.get("method").and_then(Value::as_str).unwrap_or_default().to_owned();
    match method.as_str() {
        "exit" => return Some(Incoming::Exit),
        "initialize" => {
            if let Some(Value::Object(params)) = fields.get_mut("params") {
                keep_what_is_used(params);
            }
        }
        "initialized" => {
            drop(fields.insert("params".to_owned(), Value::Object(Default::default())))
        }
        "shutdown" => drop(fields.remove("params")),
        _ => {}
    }
    let is_valid =
        Request::deserialize(&message).is_ok() || Response::deserialize(&message).is_ok();
    is_valid
        .then(|| Incoming::Message { body: message.to_string(), is_shutdown: method == "shutdown" })
}

/// Removes the `initialize` parameters that we do not use. The client's capabilities are moved into
/// `experimental`, the one field in which tower-lsp accepts any JSON.
fn keep_what_is_used(params: &mut Map<String, Value>) {
    const USED: [&str; 4] = ["processId", "rootUri", "workspaceFolders", "initializationOptions"];
    let capabilities = params.remove("capabilities");
    params.retain(|name, _| USED.contains(&name.as_str()));
    params.insert("capabilities".to_owned(), json!({"experimental": capabilities}));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(body: &[u8]) -> Vec<u8> {
        [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
    }

    fn params(input: &[u8]) -> Vec<String> {
        let text = |message| match message {
            Incoming::Message { body, .. } => {
                serde_json::from_str::<Value>(&body).unwrap()["params"][0]
                    .as_str()
                    .unwrap()
                    .to_owned()
            }
            Incoming::Exit => "exit".to_owned(),
        };
        Frames::new(input).map(text).collect()
    }

    fn note(text: &[u8]) -> Vec<u8> {
        frame(&[br#"{"jsonrpc":"2.0","method":"m","params":[""#, text, br#""]}"#].concat())
    }

    #[test]
    fn bad_text_in_a_good_message_is_replaced() {
        assert_eq!(params(&note(b"a\xffb")), ["a\u{fffd}b"]);
        assert_eq!(
            params(&note(br"\ud800 \\ud800 \ud83d\uded2 \uDC00")),
            ["\u{fffd} \\ud800 🛒 \u{fffd}"]
        );
    }

    #[test]
    fn the_frame_after_a_bad_one_is_read() {
        let bad: [&[u8]; 7] = [
            &frame(b"{not json"),
            &frame(b"[]"),
            &frame(br#"{"id":1}"#),
            b"Content-Length: many\r\n\r\n{}",
            b"Content-Length: 999999999999\r\n\r\n{}",
            b"Content-Length: 1\r\n\r\n{\"too\":\"short\"}",
            b"Content-Length: 30\r\n\r\n{\"too\":\"long\"}",
        ];
        for bad in bad {
            assert_eq!(
                params(&[bad, &note(b"good")].concat()),
                ["good"],
                "{}",
                String::from_utf8_lossy(bad)
            );
        }
    }
}
