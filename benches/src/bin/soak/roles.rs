//! One iteration of each of the eight worker roles.

use std::fs;
use std::time::Instant;

use serde_json::{Value, json};
use testkit::TestEnvironment;

use crate::worker::{Worker, was_killed};

pub const ROLES: [fn(&mut Worker<'_>); 8] =
    [run_writer, run_server, run_server, run_import, run_repair, run_sync, run_erasure, run_backup];
pub const TEAMMATE: &str = "teammate";

/// Returns the path of `name` in the environment's root directory, such as for another vault.
pub fn get_sibling_path(environment: &TestEnvironment, name: &str) -> String {
    environment.root.join(name).display().to_string()
}

fn add_memory(worker: &mut Worker<'_>, text: &str, flags: &[&str]) -> Option<String> {
    Some(worker.run_command("add", &[&["add", text], flags].concat())?["id"].as_str()?.to_owned())
}

/// Imports `lines` with the subcommand `name`, and returns whether it succeeded.
fn import_json_lines(
    worker: &mut Worker<'_>,
    name: &'static str,
    lines: impl Iterator<Item = Value>,
) -> bool {
    let file = get_sibling_path(worker.environment, &worker.generate_word());
    fs::write(&file, String::from_iter(lines.map(|line| format!("{line}\n")))).expect("cannot write");
    worker.run_command(name, &Vec::from_iter(name.split(' ').chain([&*file]))).is_some()
}

fn run_writer(worker: &mut Worker<'_>) {
    let (first, second) = (worker.generate_word(), worker.generate_word());
    let Some(id) = add_memory(worker, &first, &[]) else { return };
    if worker.rng.bool() {
        worker.write_log.memories.insert(first);
    } else if worker.run_command("edit", &["edit", &id, &second]).is_some() {
        worker.write_log.memories.insert(second);
    }
}

/// Sends a few calls to an MCP server, and kills it during one more.
fn run_server(worker: &mut Worker<'_>) {
    let (mut server, call_count, started) =
        (worker.environment.start_mcp(&[]), worker.rng.u32(1..12), Instant::now());
    for _ in 0..call_count {
        let text = worker.generate_word();
        let written = server.try_call_tool("remember", json!({"content": text}));
        let found = server.try_call_tool("memory_search", json!({"query": text, "mode": "keyword"}));
        match written.zip(found) {
            Some((written, _)) if written.is_error => worker.record_failure("remember", &written.text),
            Some((_, found)) => {
                if found.is_error || !found.text.contains(&text) {
                    worker.record_failure("memory_search", &found.text);
                }
                worker.get_counts("remember").completed += 1;
                worker.write_log.memories.insert(text);
            }
            None => return worker.record_failure("remember", "the server has exited"),
        }
    }
    let call = json!({"name": "remember", "arguments": {"content": worker.generate_word()}});
    server.send_line(&json!({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": call}).to_string());
    worker.kill_within(&mut server.process, started.elapsed() / call_count);
    match server.process.wait().expect("cannot wait for the server") {
        status if was_killed(status) => worker.record_kill("remember"),
        status => worker.record_failure("remember", &format!("the server exited before the kill: {status}")),
    }
}

fn run_import(worker: &mut Worker<'_>) {
    let [notes, turns] =
        [(); 2].map(|()| Vec::from_iter(std::iter::repeat_with(|| worker.generate_word()).take(30)));
    if import_json_lines(worker, "import", notes.iter().map(|text| json!({"text": text}))) {
        worker.write_log.memories.extend(notes);
    }
    if import_json_lines(
        worker,
        "history import",
        turns.iter().map(|text| json!({"session": turns[0], "key": text, "text": text})),
    ) {
        worker.write_log.turns.extend(turns);
    }
}

fn run_repair(worker: &mut Worker<'_>) {
    if worker.rng.bool() {
        let _ = fs::remove_dir_all(worker.environment.vault.join("index"));
    }
    worker.run_command("check --repair", &["check", "--repair"]);
    worker.run_command("check", &["check"]);
}

/// Syncs two vaults through one directory.
fn run_sync(worker: &mut Worker<'_>) {
    let (text, teammate) = (worker.generate_word(), get_sibling_path(worker.environment, TEAMMATE));
    if add_memory(worker, &text, &["--vault", &teammate]).is_some()
        && worker.run_command("sync (teammate)", &["sync", "--yes", "--vault", &teammate]).is_some()
        && worker.run_command("sync", &["sync", "--yes"]).is_some()
    {
        worker.write_log.memories.insert(text);
    }
}

/// A purge erases one text from a memory and a turn. Deleting the session erases another.
fn run_erasure(worker: &mut Worker<'_>) {
    let (text, other) = (worker.generate_word(), worker.generate_word());
    let Some(id) = add_memory(worker, &text, &["--local"]) else { return };
    let turns = [(1, &text), (2, &other)].map(|(key, text)| json!({"session": id, "key": key, "text": text}));
    let has_turns = import_json_lines(worker, "history import", turns.into_iter());
    if worker.run_command("delete --purge", &["delete", &id, "--purge"]).is_some() {
        worker.write_log.erased.insert(text);
    }
    if has_turns && worker.run_command("history delete", &["history", "delete", &id, "--yes"]).is_some() {
        worker.write_log.erased.insert(other);
    }
}

/// Restores into another vault, because a restore discards writes. That vault must survive a kill too.
fn run_backup(worker: &mut Worker<'_>) {
    let text = worker.generate_word();
    let [backup, restore_target, replaced] =
        [&*text, "spare", "spare-backups"].map(|name| get_sibling_path(worker.environment, name));
    let Some(id) = add_memory(worker, &text, &[]) else { return };
    worker.write_log.memories.insert(text);
    if worker.run_command("backup create", &["backup", "create", &backup]).is_some() {
        if worker
            .run_command("backup restore", &["backup", "restore", &backup, "--vault", &restore_target])
            .is_some()
        {
            worker.run_command("show (restored)", &["show", &id, "--vault", &restore_target]);
        }
        worker.run_command("check (restored)", &["check", "--vault", &restore_target]);
    }
    [backup, replaced].iter().for_each(|directory| drop(fs::remove_dir_all(directory)));
}
