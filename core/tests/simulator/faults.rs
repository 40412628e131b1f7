//! What goes wrong with the servers, and what their administrators do to them.

use std::rc::Rc;

use crate::caller::Caller;
use crate::checker::Seen;
use crate::machine::{Clock, Level};
use crate::server::{Role, Server};
use crate::worker::{self, Process};
use crate::world::{Plant, World};

const MAX_SERVERS: usize = 6;

impl World {
    pub fn fault(self: &Rc<Self>) {
        let (server, coordinator) = (self.any_server(), self.coordinator());
        // A write under way is the moment that matters, and chance alone would seldom find it.
        let writer = self
            .servers
            .borrow()
            .iter()
            .find(|server| server.sequences().any(|it| it.is_locked()))
            .cloned();
        let victim = writer.unwrap_or_else(|| server.clone());
        let is_leased = server.role != Role::Unleased;
        // This bug shows after only one of the faults, and after few of those.
        let is_aimed = self.plant == Some(Plant::HandoverWithOpenPermits) && self.dice.one_in(4);
        match if is_aimed { 24 } else { self.dice.below(28) } {
            0..=3 => self.disturb(&server.clock),
            4 => self.disturb(&coordinator.clock),
            5..=7 => self.crash(&victim),
            8 | 9 => self.fail_over(&victim),
            10 if is_leased => self.copy(&server, Seen::Snapshot, Level::Disk),
            11 if is_leased => self.copy(&server, Seen::SplitBrain, Level::Standby),
            12 => self.restart(&server),
            13 if is_leased => self.hurt_worker(&server),
            14 | 15 if is_leased => self.release(&server),
            16 if coordinator.revoke(self, self.dice.below(4) as i32) => self.see(Seen::Revoke),
            17 => self.replace_coordinator(Seen::CoordinatorCrash, Level::Disk),
            18 => self.replace_coordinator(Seen::CoordinatorFailover, Level::Standby),
            19 => {
                coordinator
                    .unreachable_until_ms
                    .set(self.elapsed_ms() + self.dice.below(2 * self.lease_duration_ms));
                self.see(Seen::CoordinatorOutage);
            }
            20 if is_leased => self.copy(&server, Seen::BaseBackup, Level::Disk),
            21..=23 if is_leased => self.switch_over(&server),
            24 | 25 if is_leased => self.stop_worker_alone(&server),
            26 | 27 => {
                let is_recorded = self.plant != Some(Plant::EvictionNotRecorded);
                if server.cursors[0].evict(server.clock.wall_ms(self) + 1000, is_recorded) {
                    self.see(Seen::BlockEvicted);
                }
            }
            _ => {}
        }
    }

    fn disturb(&self, clock: &Clock) {
        let by_ms = 1 + self
            .dice
            .below(self.dice.pick(&[5, 300, 1500, 1500, 6000, 100_000]));
        match self.dice.below(6) {
            0 => clock.set_right(self),
            1 => {
                clock.drift(self, self.dice.below(601) - 300);
                self.see(Seen::ClockDrift);
            }
            2 | 3 => {
                clock.step(by_ms);
                self.see(Seen::ClockForward);
            }
            _ => {
                clock.step(-by_ms);
                self.see(Seen::ClockBack);
            }
        }
    }

    /// A machine that has just started often has its clock wrong.
    fn boot(&self, clock: &Clock) {
        if self.dice.one_in(2) {
            clock.step(-self.dice.below(2000));
        }
    }

    fn replace(&self, old: &Rc<Server>, name: String, level: Level) {
        let mut servers = self.servers.borrow_mut();
        let Some(place) = servers.iter_mut().find(|server| Rc::ptr_eq(server, old)) else {
            return;
        };
        self.trace(format_args!(
            "{name} starts from the {level:?} of {}",
            old.name
        ));
        old.is_up.set(false);
        *place = Rc::new(old.successor(name, level));
        self.boot(&place.clock);
    }

    fn crash(&self, server: &Rc<Server>) {
        let is_unflushed = server
            .sequences()
            .any(|stored| stored.at(Level::Memory) != stored.at(Level::Disk));
        self.see(if is_unflushed {
            Seen::CrashBeforeFlush
        } else {
            Seen::Crash
        });
        self.replace(server, server.name.clone(), Level::Disk);
    }

    fn fail_over(&self, server: &Rc<Server>) {
        let is_behind = server
            .sequences()
            .any(|stored| stored.at(Level::Disk) != stored.at(Level::Standby));
        self.see(if is_behind {
            Seen::FailoverBeforeReplication
        } else {
            Seen::Failover
        });
        self.replace(server, self.new_name(), Level::Standby);
    }

    /// Starts a copy beside its original, which only a lease makes safe. A base backup has the
    /// original's name, and the others have its tokens.
    fn copy(&self, server: &Server, seen: Seen, level: Level) {
        let mut servers = self.servers.borrow_mut();
        if servers.len() == MAX_SERVERS {
            servers.remove(MAX_SERVERS - 2).is_up.set(false);
        }
        let is_base_backup = matches!(seen, Seen::BaseBackup);
        let name = if is_base_backup {
            server.name.clone()
        } else {
            self.new_name()
        };
        let copy = server.successor(name, level);
        if is_base_backup && self.plant != Some(Plant::BackupHasTokens) {
            copy.saved_tokens.take();
        }
        self.trace(format_args!("{} starts beside {}", copy.name, server.name));
        self.boot(&copy.clock);
        servers.push(Rc::new(copy));
        self.see(seen);
    }

    /// The worker has one try at handing the numbers back, which fails if the coordinator is going
    /// down too.
    fn stop_worker(self: &Rc<Self>, server: &Rc<Server>) {
        if self.dice.one_in(2) {
            let until_ms = &self.coordinator().unreachable_until_ms;
            until_ms.update(|until_ms| until_ms.max(self.elapsed_ms() + 1));
        }
        worker::release_all(self, server);
        self.deliver_due();
        worker::work(self, server);
        worker::close_for_handover(self, server);
    }

    fn restart(self: &Rc<Self>, server: &Rc<Server>) {
        self.stop_worker(server);
        self.see(Seen::CleanRestart);
        self.replace(server, server.name.clone(), Level::Memory);
    }

    /// Mostly as planned. But the standby may lag, and a second standby or the old primary itself
    /// may come up beside the new one.
    fn switch_over(self: &Rc<Self>, server: &Rc<Server>) {
        self.stop_worker(server);
        if !server.is_up.get() {
            return;
        }
        if !self.dice.one_in(4) {
            server.catch_up();
        }
        self.see(Seen::Switchover);
        match self.dice.below(4) {
            0 => self.replace(server, server.name.clone(), Level::Memory),
            1 => self.replace(server, self.new_name(), Level::Standby),
            _ => return self.replace(server, self.new_name(), Level::Standby),
        }
        self.copy(server, Seen::SplitBrain, Level::Standby);
    }

    /// `pg_terminate_backend` on the worker. The record of its run is no proof that the server has
    /// stopped, so this is the time for a standby to be promoted beside it.
    fn stop_worker_alone(self: &Rc<Self>, server: &Rc<Server>) {
        let caller = Caller {
            world: self,
            server,
        };
        worker::release_all(self, server);
        // What is asked for while the worker is stopping may yet be granted.
        if self.dice.one_in(2) {
            caller.snowflake(self.dice.index(2));
        }
        worker::close_for_handover(self, server);
        self.see(Seen::WorkerStopped);
        if server.is_up.get() && self.dice.one_in(2) {
            server.catch_up();
            self.copy(server, Seen::SplitBrain, Level::Standby);
            let successor = self.servers.borrow().last().cloned().unwrap();
            let generator = self.dice.index(2);
            for server in [&successor, server, &successor, server] {
                Caller {
                    world: self,
                    server,
                }
                .snowflake(generator);
                self.pass(self.dice.below(500));
            }
        }
    }

    fn hurt_worker(&self, server: &Server) {
        let Ok(mut process) = server.process.try_borrow_mut() else {
            return;
        };
        if self.dice.one_in(2) {
            *process = Process::default();
            self.see(Seen::WorkerKilled);
        } else {
            process.frozen_until_ms =
                self.elapsed_ms() + self.dice.below(3 * self.lease_duration_ms);
            self.see(Seen::WorkerFrozen);
        }
    }

    fn release(self: &Rc<Self>, server: &Rc<Server>) {
        let shard = match server.role {
            Role::Fixed(shards) => Some(self.dice.pick(shards)),
            _ => server.mailbox.lease_demand.picked(),
        };
        if let Some(shard) = shard {
            Caller {
                world: self,
                server,
            }
            .release(shard);
            self.see(Seen::Release);
            // A busy server asks for the number again while the release may still be in the network.
            if self.dice.one_in(2) {
                for _ in 0..4 {
                    Caller {
                        world: self,
                        server,
                    }
                    .snowflake(self.dice.index(2));
                    self.pass(self.dice.below(50));
                }
            }
        }
    }

    fn replace_coordinator(&self, seen: Seen, level: Level) {
        let old = self.coordinator();
        if old.would_lose_a_write(level) {
            self.see(Seen::CoordinatorLostWrite);
        }
        old.is_up.set(false);
        self.coordinator.replace(Rc::new(old.successor(level)));
        self.boot(&self.coordinator().clock);
        self.see(seen);
    }
}
