//! A TCP relay: the Service in front of the replicas, or the network between a replica and its API server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use super::until;

#[derive(Default)]
struct State {
    backends: Vec<u16>,
    /// Like a firewall, it leaves open connections alone.
    drops_new: bool,
    /// Nothing moves until this is unset.
    is_frozen: bool,
    delay: Duration,
    accepted: usize,
    links: Vec<Weak<Link>>,
}

struct Link {
    caller: TcpStream,
    backend: TcpStream,
    last_used: Mutex<Instant>,
}

#[derive(Clone)]
pub struct Relay {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(backends: &[u16]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = State {
            backends: backends.to_vec(),
            ..State::default()
        };
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::new(Mutex::new(state)),
        };
        let accepting = relay.clone();
        thread::spawn(move || {
            listener
                .incoming()
                .flatten()
                .for_each(|caller| accepting.link(caller))
        });
        relay
    }

    pub fn add(&self, backend: u16) {
        self.state.lock().unwrap().backends.push(backend);
    }

    pub fn remove(&self, backend: u16) {
        self.state
            .lock()
            .unwrap()
            .backends
            .retain(|port| *port != backend);
    }

    pub fn drop_new_connections(&self, drops: bool) {
        self.state.lock().unwrap().drops_new = drops;
    }

    pub fn freeze(&self, is_frozen: bool) {
        self.state.lock().unwrap().is_frozen = is_frozen;
    }

    pub fn delay(&self, delay: Duration) {
        self.state.lock().unwrap().delay = delay;
    }

    pub fn accepted(&self) -> usize {
        self.state.lock().unwrap().accepted
    }

    /// Closes the connections that have been idle for `idle`, and waits until their callers know.
    pub fn close_idle(&self, idle: Duration) {
        let links = self.state.lock().unwrap().links.clone();
        for weak in links {
            if weak
                .upgrade()
                .filter(|link| link.last_used.lock().unwrap().elapsed() >= idle)
                .map(|link| link.caller.shutdown(Shutdown::Write))
                .is_some()
            {
                until(
                    "a connection's end",
                    || weak.strong_count(),
                    |holders| *holders == 0,
                );
            }
        }
    }

    fn link(&self, mut caller: TcpStream) {
        let mut state = self.state.lock().unwrap();
        state.accepted += 1;
        if state.drops_new {
            thread::spawn(move || std::io::copy(&mut caller, &mut std::io::sink()));
            return;
        }
        let in_turn = state
            .backends
            .iter()
            .cycle()
            .skip(state.accepted)
            .take(state.backends.len());
        let Some(backend) = in_turn
            .into_iter()
            .find_map(|port| TcpStream::connect(("127.0.0.1", *port)).ok())
        else {
            return;
        };
        for stream in [&caller, &backend] {
            stream.set_nodelay(true).ok();
        }
        let link = Arc::new(Link {
            caller,
            backend,
            last_used: Mutex::new(Instant::now()),
        });
        state.links.retain(|link| link.strong_count() > 0);
        state.links.push(Arc::downgrade(&link));
        for is_inbound in [true, false] {
            let (relay, link) = (self.clone(), link.clone());
            thread::spawn(move || relay.pump(&link, is_inbound));
        }
    }

    fn pump(&self, link: &Link, is_inbound: bool) {
        let (mut from, mut to) = if is_inbound {
            (&link.caller, &link.backend)
        } else {
            (&link.backend, &link.caller)
        };
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            *link.last_used.lock().unwrap() = Instant::now();
            while self.state.lock().unwrap().is_frozen {
                thread::sleep(Duration::from_millis(20));
            }
            let delay = self.state.lock().unwrap().delay;
            thread::sleep(delay);
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        to.shutdown(if is_inbound {
            Shutdown::Both
        } else {
            Shutdown::Write
        })
        .ok();
    }
}
