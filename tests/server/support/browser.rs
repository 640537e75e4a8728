//! Headless Chromium, driven over its debugging pipe.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::process::tool;
use super::until;

pub struct Browser {
    child: Child,
    answers: BufReader<ChildStdout>,
    session: Value,
    _profile: TempDir,
}

impl Browser {
    pub fn open(url: &str) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args([
            "-c",
            r#"exec "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
            "sh",
            &tool("chromium"),
        ]);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ]);
        command
            .args(["--hide-scrollbars", "--window-size=1200,1300"])
            .arg(format!("--user-data-dir={}", profile.path().display()));
        command.args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        );
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let answers = BufReader::new(child.stdout.take().unwrap());
        let mut browser = Self {
            child,
            answers,
            session: Value::Null,
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": url}))["targetId"].take();
        browser.session = browser.call(
            "Target.attachToTarget",
            json!({"targetId": target, "flatten": true}),
        )["sessionId"]
            .take();
        browser
    }

    pub fn run(&mut self, script: &str) -> Value {
        self.call("Runtime.evaluate", json!({"expression": script}))["result"]["value"].clone()
    }

    /// Waits until the element with this id shows `words`, and returns its markup.
    #[track_caller]
    pub fn await_text(&mut self, id: &str, words: &str) -> String {
        let markup = || {
            self.run(&format!("document.getElementById('{id}')?.innerHTML"))
                .as_str()
                .unwrap_or_default()
                .to_owned()
        };
        until(words, markup, |markup| markup.contains(words))
    }

    pub fn resize(&mut self, width: u32) {
        let size = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// Moves the pointer onto the element with this id.
    pub fn point_at(&mut self, id: &str) {
        self.run(&format!(
            "document.getElementById('{id}').parentElement.scrollIntoView({{block: 'center'}})"
        ));
        let mut edge = |side| {
            self.run(&format!(
                "document.getElementById('{id}').getBoundingClientRect().{side} + 5"
            ))
        };
        let place = json!({"type": "mouseMoved", "x": edge("left"), "y": edge("top")});
        self.call("Input.dispatchMouseEvent", place);
    }

    /// With `SCREENSHOTS` set to a folder, saves a picture of the whole page there.
    pub fn screenshot(&mut self, name: &str) {
        if let Ok(folder) = std::env::var("SCREENSHOTS") {
            let [width, height] = ["Width", "Height"]
                .map(|side| self.run(&format!("document.documentElement.scroll{side}")));
            let clip = json!({"x": 0, "y": 0, "width": width, "height": height, "scale": 1});
            let png = self.call(
                "Page.captureScreenshot",
                json!({"captureBeyondViewport": true, "clip": clip}),
            )["data"]
                .take();
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(
                format!("{folder}/{name}.png"),
                STANDARD.decode(png.as_str().unwrap()).unwrap(),
            )
            .unwrap();
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        let request = super::objects::with(
            json!({"id": 1, "method": method, "params": params}),
            json!({"sessionId": self.session}),
        );
        write!(self.child.stdin.as_ref().unwrap(), "{request}\0").unwrap();
        loop {
            let mut message = Vec::new();
            assert!(
                self.answers.read_until(0, &mut message).unwrap() > 0,
                "the browser has ended"
            );
            let mut message: Value = serde_json::from_slice(&message[..message.len() - 1]).unwrap();
            if message["id"] == 1 {
                return message["result"].take();
            }
        }
    }
}

/// It ends when its pipe closes.
impl Drop for Browser {
    fn drop(&mut self) {
        self.child.wait().ok();
    }
}
