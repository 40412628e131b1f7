//! Messages between the workers and the coordinator, which may be lost, late or duplicated.

use std::rc::Rc;

use idgen_core::wire::{Answer, Ask};

use crate::checker::Seen;
use crate::server::Server;
use crate::worker;
use crate::world::World;

#[derive(Clone, Debug)]
enum Body {
    Request(Ask),
    Reply(Answer),
}

pub struct Message {
    server: Rc<Server>,
    exchange: u64,
    body: Body,
    due_ms: i64,
}

impl World {
    pub fn send_request(&self, server: &Rc<Server>, exchange: u64, ask: Ask) {
        self.send(
            server,
            exchange,
            Body::Request(ask),
            [
                Seen::RequestLost,
                Seen::RequestLate,
                Seen::RequestDuplicated,
            ],
        );
    }

    fn send(
        &self,
        server: &Rc<Server>,
        exchange: u64,
        body: Body,
        [lost, late, duplicated]: [Seen; 3],
    ) {
        self.trace(format_args!("{} {body:?}", server.name));
        let post = |delay_ms: i64| {
            let due_ms = self.elapsed_ms() + delay_ms;
            self.in_flight.borrow_mut().push(Message {
                server: server.clone(),
                exchange,
                body: body.clone(),
                due_ms,
            });
        };
        let delay_ms = || {
            self.dice.below(
                self.dice
                    .pick(&[worker::TIMEOUT_MS, 3 * self.lease_duration_ms]),
            )
        };
        if self.mishap(lost, self.network_odds) {
            return;
        }
        post(if self.mishap(late, self.network_odds) {
            delay_ms()
        } else {
            0
        });
        if self.mishap(duplicated, self.network_odds) {
            post(delay_ms());
        }
    }

    /// Delivers the requests that are due, and then the replies. They overtake each other.
    pub fn deliver_due(self: &Rc<Self>) {
        for _ in 0..2 {
            let now_ms = self.elapsed_ms();
            let mut due: Vec<Message> = self
                .in_flight
                .borrow_mut()
                .extract_if(.., |message| message.due_ms <= now_ms)
                .collect();
            while !due.is_empty() {
                self.deliver(due.swap_remove(self.dice.index(due.len())));
            }
        }
    }

    fn deliver(self: &Rc<Self>, message: Message) {
        let Message {
            server,
            exchange,
            body,
            ..
        } = &message;
        match body {
            // A request outlives its sender.
            Body::Request(ask) => {
                if let Some(answer) = self.coordinator().serve(self, ask) {
                    let mishaps = [Seen::ReplyLost, Seen::ReplyLate, Seen::ReplyDuplicated];
                    self.send(server, *exchange, Body::Reply(answer), mishaps);
                }
            }
            Body::Reply(answer) => {
                if server.is_up.get() && !worker::receive(self, server, *exchange, answer) {
                    self.in_flight.borrow_mut().push(message);
                }
            }
        }
    }
}
