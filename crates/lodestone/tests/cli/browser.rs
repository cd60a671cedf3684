//! Drives a headless Chromium through its debugging pipe, with real mouse and key events.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --remote-debugging-pipe \
    --window-size=1280,900";

pub struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<Value>,
    requests: u64,
    /// Exceptions, and requests for anything but the page.
    faults: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(page: &Path) -> Self {
        let profile = TempDir::new().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // Chromium reads requests from descriptor 3 and answers on 4.
        let mut process = Command::new("sh")
            .args([
                "-c",
                r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
                "sh",
            ])
            .args(FLAGS.split_whitespace())
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut browser = Browser {
            answers: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: None,
            requests: 0,
            faults: Vec::new(),
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Runtime", "Network"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.load(
            "Page.navigate",
            json!({"url": format!("file://{}", page.display())}),
        );
        browser
    }

    fn load(&mut self, method: &str, params: Value) {
        self.send(method, params);
        self.receive(|message| message["method"] == "Page.loadEventFired");
    }

    /// The part of the address from `#` on, once the page has had the time to write it.
    pub fn address(&mut self) -> String {
        let hash =
            self.evaluate("(await new Promise((done) => setTimeout(done, 100)), location.hash)");
        hash.as_str().unwrap().into()
    }

    pub fn reload(&mut self) {
        self.address();
        self.load("Page.reload", json!({}));
    }

    pub fn back(&mut self) {
        self.evaluate(
            "await new Promise((done) => { onhashchange = () => done(); history.back(); })",
        );
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let metrics =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", metrics);
    }

    fn send(&mut self, method: &str, params: Value) {
        self.requests += 1;
        let mut request = json!({"id": self.requests, "method": method, "params": params});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        write!(self.process.stdin.as_ref().unwrap(), "{request}\0").unwrap();
    }

    fn receive(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            assert_eq!(
                bytes.pop(),
                Some(0),
                "chromium has ended, or is not installed"
            );
            let message: Value = serde_json::from_slice(&bytes).unwrap();
            let url = message["params"]["request"]["url"].as_str();
            if message["method"] == "Runtime.exceptionThrown"
                || url.is_some_and(|url| !url.ends_with(".html") && !url.starts_with("data:"))
            {
                self.faults.push(message);
            } else if is_wanted(&message) {
                return message;
            }
        }
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        let id = self.requests;
        let mut answer = self.receive(|message| message["id"] == id);
        assert!(answer["error"].is_null(), "{method}: {answer}");
        answer["result"].take()
    }

    /// The value of a JavaScript expression, once the page has drawn what it was asked to. In it,
    /// `$` finds an element.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let expression = format!(
            "(async ($) => {{ for (const _ of [1, 2]) await new Promise(requestAnimationFrame); \
             return {expression}; }})((selector) => document.querySelector(selector))"
        );
        let request =
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", request);
        assert!(answer["exceptionDetails"].is_null(), "{answer}");
        assert!(self.faults.is_empty(), "{:#?}", self.faults);
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!("$({selector:?}).textContent"));
        text.as_str().unwrap().into()
    }

    /// The text of each such element, with its blanks as they are drawn.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({selector:?})].map((it) => it.innerText)");
        serde_json::from_value(self.evaluate(&all)).unwrap()
    }

    /// Whether all of the element is in the window, and all of its text is in the element.
    pub fn is_uncut(&mut self, selector: &str) -> bool {
        self.evaluate(&format!(
            "[$({selector:?})].some((it) => it.scrollWidth <= it.clientWidth && \
             [it.getBoundingClientRect()].some((box) => box.width > 0 && box.left >= 0 && \
             box.right <= innerWidth && box.top >= 0 && box.bottom <= innerHeight))"
        )) == true
    }

    /// Chooses an option of a `select`, and leaves the focus there as the mouse would.
    pub fn choose(&mut self, selector: &str, option: &str) {
        self.evaluate(&format!(
            "[$({selector:?})].forEach((it) => {{ it.focus(); it.value = {option:?}; \
             it.dispatchEvent(new Event('change')); }})"
        ));
    }

    /// Whether the middle of the element's left end is on the screen, and not under anything else.
    pub fn can_see(&mut self, selector: &str) -> bool {
        self.evaluate(&format!(
            "[$({selector:?}).getBoundingClientRect()].some((box) => \
             $({selector:?}).contains(document.elementFromPoint(box.x + 4, box.y + box.height / 2)))"
        )) == true
    }

    /// Sends a mouse event to the middle of the element.
    fn mouse(&mut self, selector: &str, kinds: &[&str], mut event: Value) {
        let point = self.evaluate(&format!(
            "($({selector:?}).scrollIntoView({{block: 'nearest'}}), [...$({selector:?}).getClientRects()]\
             .map((box) => [box.x + box.width / 2, box.y + box.height / 2])[0])"
        ));
        (event["x"], event["y"]) = (point[0].clone(), point[1].clone());
        for &kind in kinds {
            event["type"] = kind.into();
            self.call("Input.dispatchMouseEvent", event.clone());
        }
    }

    pub fn click(&mut self, selector: &str) {
        let event = json!({"button": "left", "clickCount": 1});
        self.mouse(selector, &["mousePressed", "mouseReleased"], event);
    }

    /// Turns the wheel over the element; a negative distance is away from the user.
    pub fn wheel(&mut self, selector: &str, distance: i32) {
        self.mouse(
            selector,
            &["mouseWheel"],
            json!({"deltaX": 0, "deltaY": distance}),
        );
    }

    /// Types each character. A line feed is the Enter key, and `\x1b` is Escape.
    pub fn press(&mut self, keys: &str) {
        for key in keys.chars() {
            let (key, text) = match key {
                '\n' => ("Enter".into(), "\r".into()),
                '\x1b' => ("Escape".into(), String::new()),
                key => (key.to_string(), key.to_string()),
            };
            self.evaluate("0");
            let event = json!({"type": "keyDown", "key": key, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn prefer_scheme(&mut self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }
}

impl Drop for Browser {
    /// Chromium leaves when its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
