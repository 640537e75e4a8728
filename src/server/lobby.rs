//! Where an accepted connection waits for its handshake, at the cost of a file descriptor alone.
//!
//! In a burst, the API server dials once for each call, but sends the call over whichever connection
//! is free first. Thousands of handshakes at once only take its CPU from those calls. So each caller
//! gets a few at a time, and most of its calls are answered over the connections that came first.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::net::{IpAddr, SocketAddr};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use tokio::io::ReadBuf;
use tokio::net::TcpStream;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::timeout;

/// For each address, so that nobody's stalled handshakes delay another's.
const TURNS: usize = 16;
/// A slower handshake goes on, but no longer keeps another waiting.
const LONGEST_TURN: Duration = Duration::from_millis(500);

pub struct Arrival {
    pub stream: TcpStream,
    pub address: SocketAddr,
    pub accepted: Instant,
}

impl Arrival {
    /// Readiness alone does not tell, since tokio assumes it of a socket that was just accepted.
    fn has_spoken(&self, context: &mut Context) -> bool {
        let mut first_byte = [0];
        let mut first_byte = ReadBuf::new(&mut first_byte);
        self.stream.poll_peek(context, &mut first_byte).is_ready()
    }
}

/// It is dropped when the handshake is over.
pub struct Turn {
    _end: oneshot::Sender<()>,
}

pub struct Lobby {
    capacity: usize,
    /// The oldest is first.
    waiting: VecDeque<Arrival>,
    taken: HashMap<IpAddr, usize>,
    /// Each ends with its turn, and says whose that was.
    turns: JoinSet<IpAddr>,
    newest_is_next: bool,
}

impl Lobby {
    pub fn new(capacity: usize) -> Self {
        Self {
            capacity,
            waiting: VecDeque::new(),
            taken: HashMap::new(),
            turns: JoinSet::new(),
            newest_is_next: false,
        }
    }

    pub fn enter(&mut self, stream: TcpStream, address: SocketAddr) {
        if self.waiting.len() >= self.capacity {
            self.waiting.pop_front();
        }
        self.waiting.push_back(Arrival {
            stream,
            address: SocketAddr::new(address.ip().to_canonical(), address.port()),
            accepted: Instant::now(),
        });
    }

    /// A connection that has spoken and may have a turn. The newest and the oldest alternate, so that
    /// neither a queue of stalled ones nor a stream of new ones keeps the other out.
    pub async fn next(&mut self) -> (Arrival, Turn) {
        let arrival = poll_fn(|context| {
            self.take_back_turns(context);
            let may_go = |arrival: &Arrival| {
                self.taken.get(&arrival.address.ip()) < Some(&TURNS) && arrival.has_spoken(context)
            };
            let chosen = match self.newest_is_next {
                true => self.waiting.iter().rposition(may_go),
                false => self.waiting.iter().position(may_go),
            };
            let arrival = chosen.and_then(|position| self.waiting.remove(position));
            arrival.map_or(Poll::Pending, Poll::Ready)
        });
        let arrival = arrival.await;
        self.newest_is_next = !self.newest_is_next;
        let turn = self.give_turn(arrival.address.ip());
        (arrival, turn)
    }

    /// Returns whether there was one.
    pub fn close_one_older_than(&mut self, age: Duration) -> bool {
        let is_old = |oldest: &mut Arrival| oldest.accepted.elapsed() > age;
        self.waiting.pop_front_if(is_old).is_some()
    }

    fn give_turn(&mut self, caller: IpAddr) -> Turn {
        let (_end, ended) = oneshot::channel();
        *self.taken.entry(caller).or_default() += 1;
        self.turns.spawn(async move {
            let _ = timeout(LONGEST_TURN, ended).await;
            caller
        });
        Turn { _end }
    }

    fn take_back_turns(&mut self, context: &mut Context) {
        while let Poll::Ready(Some(Ok(caller))) = self.turns.poll_join_next(context) {
            match self.taken.entry(caller) {
                Entry::Occupied(mut count) if *count.get() > 1 => *count.get_mut() -= 1,
                Entry::Occupied(last) => drop(last.remove()),
                Entry::Vacant(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};

    use futures::FutureExt;
    use tokio::task::unconstrained;

    use super::*;

    const API_SERVER: [u8; 4] = [10, 0, 0, 1];
    const STRANGER: [u8; 4] = [10, 0, 0, 2];

    /// The port tells the arrivals apart. Returns the caller's end.
    async fn arrive(lobby: &mut Lobby, from: ([u8; 4], u16), says: &[u8]) -> std::net::TcpStream {
        let socket = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut caller = std::net::TcpStream::connect(socket.local_addr().unwrap()).unwrap();
        let (stream, _) = socket.accept().await.unwrap();
        if !says.is_empty() {
            caller.write_all(says).unwrap();
            stream.peek(&mut [0]).await.unwrap();
        }
        lobby.enter(stream, from.into());
        caller
    }

    /// It never yields, so no turn runs out meanwhile.
    fn let_in(lobby: &mut Lobby) -> (Vec<u16>, Vec<Turn>) {
        std::iter::from_fn(|| unconstrained(lobby.next()).now_or_never())
            .map(|(arrival, turn)| (arrival.address.port(), turn))
            .unzip()
    }

    #[tokio::test]
    async fn the_oldest_and_the_newest_alternate_and_a_silent_one_waits_until_it_speaks() {
        let mut lobby = Lobby::new(100);
        let mut silent = arrive(&mut lobby, (API_SERVER, 0), b"").await;
        for port in 1..=5 {
            arrive(&mut lobby, (API_SERVER, port), b"hello").await;
        }
        assert_eq!(let_in(&mut lobby).0, [1, 5, 2, 4, 3]);
        silent.write_all(b"hello").unwrap();
        assert_eq!(lobby.next().await.0.address.port(), 0);
    }

    #[tokio::test]
    async fn stalled_handshakes_hold_up_their_own_address_alone_and_not_for_good() {
        let mut lobby = Lobby::new(100);
        for _ in 0..=TURNS {
            arrive(&mut lobby, (STRANGER, 1), b"hello").await;
        }
        arrive(&mut lobby, (API_SERVER, 2), b"hello").await;
        let (mut ports, _stalled) = let_in(&mut lobby);
        ports.sort();
        assert_eq!(ports, [&[1; TURNS][..], &[2]].concat());
        assert_eq!(lobby.next().await.0.address.port(), 1);
    }

    #[tokio::test]
    async fn a_full_lobby_closes_the_oldest() {
        let mut lobby = Lobby::new(2);
        let mut oldest = arrive(&mut lobby, (STRANGER, 1), b"").await;
        arrive(&mut lobby, (API_SERVER, 2), b"hello").await;
        arrive(&mut lobby, (API_SERVER, 3), b"hello").await;
        oldest.set_read_timeout(Some(60 * LONGEST_TURN)).unwrap();
        assert_eq!(oldest.read(&mut [0]).unwrap(), 0);
        assert_eq!(let_in(&mut lobby).0, [2, 3]);
    }
}
