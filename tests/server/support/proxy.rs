//! Stands between a replica and the real API server, and spoils the requests that a test chooses.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use jiff::fmt::rfc2822::DateTimePrinter;
use jiff::{SignedDuration, Timestamp};

use super::http::Client;
use super::install::Install;
use super::relay::Relay;

pub enum Fault {
    /// There is no answer.
    Hang,
    /// The answer begins, and then nothing comes.
    Silence,
    /// With this status, and these seconds of `Retry-After`.
    Refuse(u16, Option<u32>),
    /// The probe is said to have come over a connection from long before.
    OldConnection,
    /// The answer's `Date` is this many minutes later.
    Date(i64),
}

/// It is given the path and the query.
type Rule = Box<dyn FnMut(&str) -> Option<Fault> + Send>;

struct State {
    rule: Rule,
    seen: Vec<String>,
    /// The write that brings this to zero is carried out and never answered, as is any beside it.
    writes_left: Option<usize>,
}

pub struct Proxy {
    state: Arc<Mutex<State>>,
    front: Relay,
    /// It leads here.
    pub kubeconfig: String,
}

impl Proxy {
    /// For a replica.
    pub fn of(install: &Install) -> Self {
        Self::for_user_of(install, &install.kubeconfig)
    }

    pub fn for_user_of(install: &Install, kubeconfig: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let front = Relay::to(&[listener.local_addr().unwrap().port()]);
        let state = Arc::new(Mutex::new(State {
            rule: Box::new(|_| None),
            seen: Vec::new(),
            writes_left: None,
        }));
        let ca = std::fs::read(install.plane().folder.join("apiserver.crt")).unwrap();
        let (client, url, shared) = (
            Client::trusting(&ca),
            install.api.url.clone(),
            state.clone(),
        );
        let own = std::fs::read_to_string(kubeconfig).unwrap();
        let kubeconfig =
            install.file(&own.replace(&url, &format!("http://127.0.0.1:{}", front.port)));
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let (client, url, state) = (client.clone(), url.clone(), shared.clone());
                thread::spawn(move || pass_on(&caller, &client, &url, &state));
            }
        });
        Self {
            state,
            front,
            kubeconfig,
        }
    }

    pub fn spoil(&self, rule: impl FnMut(&str) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().rule = Box::new(rule);
    }

    pub fn break_watches(&self) {
        self.front.close_idle(Duration::ZERO);
    }

    /// Keeps its caller waiting between that write and the next, which is when a test kills it.
    pub fn stall_after_writes(&self, count: usize) {
        self.state.lock().unwrap().writes_left = Some(count);
    }

    pub fn has_stalled(&self) -> bool {
        self.state.lock().unwrap().writes_left == Some(0)
    }

    /// How many requests there were that `counts`.
    pub fn count(&self, counts: impl Fn(&str) -> bool) -> usize {
        let state = self.state.lock().unwrap();
        state.seen.iter().filter(|target| counts(target)).count()
    }
}

pub fn lists(resource: &str, target: &str) -> bool {
    target.contains(&format!("/{resource}?")) && target.contains("limit=")
}

pub fn watches(resource: &str, target: &str) -> bool {
    target.contains(&format!("/{resource}?")) && target.contains("watch=true")
}

/// One request to a connection, whose end is the answer's.
fn pass_on(
    mut caller: &TcpStream,
    client: &Client,
    url: &str,
    state: &Mutex<State>,
) -> io::Result<()> {
    let mut reader = BufReader::new(caller);
    let head = (&mut reader).lines().map_while(Result::ok);
    let head = Vec::from_iter(head.take_while(|line| !line.is_empty()));
    let words = Vec::from_iter(head.iter().take(1).flat_map(|line| line.split(' ')));
    let [method, target, _] = words[..] else {
        return Ok(());
    };
    let headers = Vec::from_iter(head.iter().filter_map(|line| line.split_once(": ")));
    let length = headers.iter().find(|(name, _)| *name == "content-length");
    let mut body = vec![0; length.map_or(0, |(_, length)| length.parse().unwrap())];
    reader.read_exact(&mut body)?;

    let fault = {
        let mut state = state.lock().unwrap();
        state.seen.push(target.to_owned());
        (state.rule)(target)
    };
    let mut until_hung_up = || io::copy(&mut reader, &mut io::sink()).map(drop);
    match fault {
        Some(Fault::Hang) => return until_hung_up(),
        Some(Fault::Silence) => {
            caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return until_hung_up();
        }
        Some(Fault::Refuse(code, seconds)) => {
            let pause = seconds.map_or(String::new(), |seconds| {
                format!("Retry-After: {seconds}\r\n")
            });
            return write!(caller, "HTTP/1.1 {code} No\r\n{pause}\r\nnot now");
        }
        Some(Fault::OldConnection | Fault::Date(_)) | None => {}
    }
    let answer = client.open(method, &format!("{url}{target}"), &headers, &body);
    let (mut head, answer) = answer.map_err(io::Error::other)?.into_parts();
    // A delete has its options in its body.
    let is_dry = target.contains("dryRun") || String::from_utf8_lossy(&body).contains("dryRun");
    if method != "GET" && !is_dry && !target.contains("accessreviews") && head.status.is_success() {
        let mut state = state.lock().unwrap();
        state.writes_left = state.writes_left.map(|left| left.saturating_sub(1));
        if state.writes_left == Some(0) {
            drop(state);
            return until_hung_up();
        }
    }
    if let Some(Fault::Date(minutes)) = fault {
        let time = Timestamp::now() + SignedDuration::from_mins(minutes);
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&time);
        head.headers.insert("date", date.unwrap().parse().unwrap());
    }
    let mut text = format!("HTTP/1.1 {}\r\nConnection: close\r\n", head.status);
    for (name, value) in &head.headers {
        if ["date", "warning", "content-type"].contains(&name.as_str()) {
            text += &format!("{name}: {}\r\n", value.to_str().unwrap());
        }
    }
    if matches!(fault, Some(Fault::OldConnection)) {
        text = text.replace("age-ms=", "age-ms=9999999");
    }
    write!(caller, "{text}\r\n")?;
    io::copy(&mut answer.into_reader(), &mut caller).map(drop)
}
