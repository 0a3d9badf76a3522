use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::{Project, items, text};

/// Only a failing test ever waits this long.
const DEADLINE: Duration = Duration::from_secs(60);

/// Talks to the real server. A message that it cannot account for fails the test.
pub struct Client {
    server: Child,
    stdin: Option<ChildStdin>,
    messages: Receiver<Value>,
    root: PathBuf,
    requests: u64,
    /// By path, with the URI that they came under.
    pub diagnostics: BTreeMap<String, (String, Value)>,
    /// How often they were published.
    pub published: usize,
    /// The server's requests and other notifications, for a test to take.
    pub others: Vec<Value>,
}

impl Client {
    pub fn start(project: &Project) -> Self {
        Self::start_with(project, json!({}))
    }

    /// `changes` replace fields of the parameters of `initialize`.
    pub fn start_with(project: &Project, changes: Value) -> Self {
        let mut command = project.command(&["lsp", "--stdio"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, messages) = mpsc::channel();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        std::thread::spawn(move || {
            std::iter::from_fn(|| read_frame(&mut stdout))
                .try_for_each(|message| sender.send(message))
        });

        let stdin = server.stdin.take();
        let root = project.root.clone();
        let mut client = Self {
            server,
            stdin,
            messages,
            root,
            requests: 0,
            diagnostics: BTreeMap::new(),
            published: 0,
            others: Vec::new(),
        };
        let features = json!({"hover": {"contentFormat": ["markdown"]}, "publishDiagnostics": {"relatedInformation": true}});
        let mut params = json!({"processId": null, "rootUri": client.uri(""), "capabilities": {"textDocument": features}});
        params.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        assert_eq!(
            client.request("initialize", params)["result"]["serverInfo"]["name"],
            "flakesight"
        );
        client.notify("initialized", json!({}));
        client
    }

    /// As VS Code spells it, which is not how the server would.
    pub fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.root.join(path))
            .unwrap()
            .as_str()
            .replace('[', "%5B")
            .replace(']', "%5D")
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_frame(&mut self, body: &[u8]) {
        self.send_bytes(
            &[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat(),
        );
    }

    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_frame(message.to_string().as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({"method": method, "params": params}));
    }

    /// Returns the request's id.
    pub fn ask(&mut self, method: &str, params: Value) -> u64 {
        self.requests += 1;
        self.send(json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.answer(id)
    }

    #[track_caller]
    pub fn answer(&mut self, id: u64) -> Value {
        self.take(|message| message["id"] == id && message.get("method").is_none())
    }

    #[track_caller]
    pub fn take(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(at) = self.others.iter().position(&is_wanted) {
                return self.others.remove(at);
            }
            self.receive("a message");
        }
    }

    pub fn open(&mut self, path: &str, text: &str) {
        let document = json!({"uri": self.uri(path), "languageId": "", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": document}));
    }

    pub fn change(&mut self, path: &str, change: Value) {
        let document = json!({"uri": self.uri(path), "version": 2});
        self.notify(
            "textDocument/didChange",
            json!({"textDocument": document, "contentChanges": [change]}),
        );
    }

    pub fn insert(&mut self, path: &str, line: u32, character: u32, text: &str) {
        let at = json!({"line": line, "character": character});
        self.change(path, json!({"range": {"start": at, "end": at}, "text": text}));
    }

    pub fn close(&mut self, path: &str) {
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    pub fn position(&self, path: &str, line: u32, character: u32) -> Value {
        json!({"textDocument": {"uri": self.uri(path)}, "position": {"line": line, "character": character}})
    }

    /// The hover's text, or nothing.
    #[track_caller]
    pub fn hover(&mut self, path: &str, line: u32, character: u32) -> String {
        let answer = self.request("textDocument/hover", self.position(path, line, character));
        assert_eq!(answer.get("error"), None);
        answer["result"]["contents"]["value"].as_str().unwrap_or_default().to_owned()
    }

    /// The code actions at the start of a line, asked for with the diagnostics on it.
    #[track_caller]
    pub fn actions(&mut self, path: &str, line: u32) -> Value {
        self.actions_at(path, line, 0)
    }

    #[track_caller]
    pub fn actions_at(&mut self, path: &str, line: u32, character: u32) -> Value {
        let (at, all) = (json!({"line": line, "character": character}), self.diagnostics.get(path));
        let all = all.into_iter().flat_map(|(_, list)| items(list));
        let context = json!({"diagnostics": all.filter(|one| one["range"]["start"]["line"] == line).collect::<Vec<_>>()});
        let params = json!({"textDocument": {"uri": self.uri(path)}, "range": {"start": at, "end": at}, "context": context});
        self.request("textDocument/codeAction", params)["result"].take()
    }

    /// Gives the diagnostic's line, from 0.
    #[track_caller]
    pub fn wait_for_code(&mut self, path: &str, code: &str) -> u32 {
        loop {
            let mut all = self.diagnostics.get(path).into_iter().flat_map(|(_, list)| items(list));
            if let Some(found) = all.find(|one| one["code"] == code) {
                return found["range"]["start"]["line"].as_u64().unwrap() as u32;
            }
            drop(all);
            self.receive(code);
        }
    }

    /// Waits until all the diagnostics are `expected`, each as `path:line severity code`.
    #[track_caller]
    pub fn wait_for(&mut self, expected: &[impl AsRef<str>]) {
        let expected: Vec<&str> = expected.iter().map(AsRef::as_ref).collect();
        let count = |client: &Self| {
            client.diagnostics.values().map(|(_, list)| items(list).count()).sum::<usize>()
        };
        while count(self) != expected.len() || self.shown() != expected {
            self.receive(&format!("{expected:?}"));
        }
    }

    #[track_caller]
    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&Self) -> bool) {
        while !holds(self) {
            self.receive(what);
        }
    }

    #[track_caller]
    pub fn wait_for_none(&mut self) {
        self.wait_for(&[""; 0]);
    }

    #[track_caller]
    pub fn wait_for_message(&mut self, path: &str, words: &str) {
        self.wait_until(words, |client| {
            let mut all =
                client.diagnostics.get(path).into_iter().flat_map(|(_, list)| items(list));
            all.any(|one| text(&one["message"]).contains(words))
        });
    }

    /// Until the file's first diagnostic is on `line`, from 0.
    #[track_caller]
    pub fn wait_for_line(&mut self, path: &str, line: u32) {
        while self.first(path)["range"]["start"]["line"] != line {
            self.receive("a moved diagnostic");
        }
    }

    /// For a change that no diagnostic shows.
    #[track_caller]
    pub fn wait_for_hover(&mut self, path: &str, line: u32, character: u32, words: &str) {
        let started = std::time::Instant::now();
        while !self.hover(path, line, character).contains(words) {
            assert!(started.elapsed() < DEADLINE, "no hover with {words}");
        }
    }

    pub fn first(&self, path: &str) -> &Value {
        &self.diagnostics[path].1[0]
    }

    #[cfg(target_os = "linux")]
    pub fn process_id(&self) -> u32 {
        self.server.id()
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Waits for the server to end by itself.
    #[track_caller]
    pub fn exit_code(&mut self) -> i32 {
        loop {
            match self.messages.recv_timeout(DEADLINE) {
                Ok(message) => self.note(message),
                Err(RecvTimeoutError::Disconnected) => {
                    return self.server.wait().unwrap().code().unwrap();
                }
                Err(RecvTimeoutError::Timeout) => panic!("the server is still running"),
            }
        }
    }

    pub fn shown(&self) -> Vec<String> {
        let show = |path: &str, one: &Value| {
            let severity = ["error", "warning", "information", "hint"]
                [one["severity"].as_u64().unwrap() as usize - 1];
            format!(
                "{path}:{} {severity} {}",
                one["range"]["start"]["line"].as_u64().unwrap() + 1,
                text(&one["code"])
            )
        };
        self.diagnostics
            .iter()
            .flat_map(|(path, (_, list))| items(list).map(move |one| show(path, one)))
            .collect()
    }

    #[track_caller]
    fn receive(&mut self, wanted: &str) {
        match self.messages.recv_timeout(DEADLINE) {
            Ok(message) => self.note(message),
            Err(error) => panic!(
                "{error} while waiting for {wanted}; have {:?} and {:?}",
                self.shown(),
                self.others
            ),
        }
    }

    fn note(&mut self, message: Value) {
        if message["method"] != "textDocument/publishDiagnostics" {
            return self.others.push(message);
        }
        let (uri, list) = (text(&message["params"]["uri"]), &message["params"]["diagnostics"]);
        assert!(items(list).all(|one| one["source"] == "flakesight"));
        let path = Url::parse(uri).unwrap().to_file_path().unwrap();
        let path =
            path.strip_prefix(&self.root).unwrap_or(&path).to_string_lossy().replace('\\', "/");
        self.published += 1;
        let earlier = self.diagnostics.insert(path, (uri.to_owned(), list.clone()));
        assert_ne!(
            earlier.map_or(json!([]), |(_, list)| list),
            *list,
            "published without a change"
        );
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.kill());
        drop(self.server.wait());
        assert!(
            self.others.is_empty() || std::thread::panicking(),
            "unexpected messages: {:?}",
            self.others
        );
    }
}

fn read_frame(from: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        from.read_line(&mut header).ok().filter(|&length| length > 0)?;
    }
    let length = header.strip_prefix("Content-Length: ").and_then(|rest| rest.trim().parse().ok());
    serde_json::from_reader(from.take(length.expect("stdout carries only frames"))).ok()
}
