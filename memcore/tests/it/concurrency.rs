//! Concurrent handles share one vault, and none blocks indefinitely.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier, Once};
use std::thread;

use jiff::Timestamp;
use memcore::{Error, Id, Vault};

use crate::support::*;

#[test]
fn concurrent_duplicate_writes_create_one_project_and_one_memory() {
    let fixture = VaultFixture::new();
    let start_barrier = Barrier::new(8);
    thread::scope(|threads| {
        for number in 0..8 {
            let scope = if number % 2 == 0 { fixture.reopen_as_user() } else { fixture.user.clone() };
            let start_barrier = &start_barrier;
            threads.spawn(move || {
                start_barrier.wait();
                scope.add_memory(PORT)
            });
        }
    });
    assert_eq!(fixture.user.list_texts(), [PORT]);
    assert_eq!(fixture.vault.list_projects().unwrap().len(), 1);
}

#[test]
fn stalled_writer_causes_lock_timeout_for_writers_but_not_readers() {
    let fixture = VaultFixture::new();
    fixture.user.add_memory(PORT);
    fixture.vault.rest();
    // The clock is read inside the transaction, so this clock blocks a writer that holds the lock.
    let (barrier, once) = (Arc::new(Barrier::new(2)), Once::new());
    let writer_barrier = barrier.clone();
    let clock = move || {
        once.call_once(|| _ = [writer_barrier.wait(), writer_barrier.wait()]);
        Timestamp::now()
    };
    let stalled = Vault::at(&fixture.environment.vault)
        .with_clock(clock)
        .open()
        .scope(fixture.user.get_launch().clone());
    let writer = thread::spawn(move || stalled.add_memory(FREEZE));
    barrier.wait();
    assert_eq!(fixture.user.list_texts(), [PORT]);
    assert_fails!(fixture.user.remember(OTHER_PORT), Error::LockTimeout);
    barrier.wait();
    writer.join().unwrap();
    assert_eq!(fixture.user.list_texts().len(), 2);
    fixture.user.add_memory(OTHER_PORT);
}

#[test]
fn purge_is_not_starved_by_concurrent_writers_and_loses_no_writes() {
    let fixture = VaultFixture::new();
    let ids_to_purge = [PORT, FREEZE].map(|text| fixture.user.add_memory(text));
    let (start_barrier, done) = (Barrier::new(5), AtomicBool::new(false));
    let write = |writer: usize| {
        let scope = fixture.reopen_as_user();
        start_barrier.wait();
        let numbers = (writer..).step_by(4).take_while(|_| !done.load(Ordering::Relaxed));
        numbers.map(|number| scope.add_memory(generate_word(number))).collect::<Vec<_>>()
    };
    let written_ids: BTreeSet<Id> = thread::scope(|threads| {
        let writers = [0, 1, 2, 3].map(|writer| threads.spawn(move || write(writer)));
        start_barrier.wait();
        let purged = ids_to_purge.map(|id| fixture.user.purge_memory(id));
        done.store(true, Ordering::Relaxed);
        purged.into_iter().for_each(|result| drop(result.unwrap()));
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    assert_eq!(BTreeSet::from_iter(fixture.user.search_ids(build_list_query())), written_ids);
}
