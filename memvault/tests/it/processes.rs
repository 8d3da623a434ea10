//! An acknowledged write is durable, whatever happens to the processes that share the vault.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use testkit::{TestEnvironment, find_files_containing, run_command};

use crate::collect_field;
use crate::kill::{retry_until_interrupted, try_kill, try_kill_after};

/// Returns a random text, so that no two memories are linked.
fn generate_text() -> String {
    std::iter::repeat_with(fastrand::lowercase).take(14).collect()
}

fn list_stored_texts(environment: &TestEnvironment) -> BTreeSet<String> {
    collect_field(&environment.run_json(&["list"]), "text").into_iter().map(str::to_owned).collect()
}

fn import_random_texts(environment: &TestEnvironment, count: usize) {
    let file = environment.root.join("notes.jsonl");
    fs::write(
        &file,
        String::from_iter((0..count).map(|_| format!("{}\n", json!({"text": generate_text()})))),
    )
    .unwrap();
    environment.run_json(&["import", file.to_str().unwrap()]);
}

/// Runs `work` on `count` threads, each with its own seed, and collects the acknowledged texts.
fn run_in_parallel(count: u64, work: impl Fn() -> Vec<String> + Sync) -> BTreeSet<String> {
    let run_with_seed = &|seed| {
        fastrand::seed(seed);
        work()
    };
    thread::scope(|threads| {
        let workers: Vec<_> = (0..count).map(|seed| threads.spawn(move || run_with_seed(seed))).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    })
}

fn measure_command(environment: &TestEnvironment, args: &[&str]) -> Duration {
    let start_time = Instant::now();
    environment.run_program("memvault", args).assert_success();
    start_time.elapsed()
}

#[test]
fn thirty_two_servers_start_on_no_vault_and_lose_none_of_fifty_writes_each() {
    let environment = TestEnvironment::without_model();
    let start = Barrier::new(32);
    let written = run_in_parallel(32, || {
        let mut server = environment.start_mcp(&[]);
        let notes: Vec<String> = std::iter::repeat_with(generate_text).take(50).collect();
        start.wait();
        notes.iter().for_each(|note| drop(server.call_tool("remember", json!({"content": note}))));
        notes
    });
    assert_eq!(written.len(), 1600);
    assert!(list_stored_texts(&environment) == written);
}

#[test]
fn servers_that_are_killed_in_mid_write_lose_nothing_that_they_acknowledged() {
    let environment = TestEnvironment::without_model();
    let duration = measure_command(&environment, &["add", &generate_text()]);
    let run_and_kill_server = |_| {
        let mut notes = Vec::new();
        retry_until_interrupted(duration, |delay| {
            let mut server = environment.start_mcp(&[]);
            for note in [generate_text(), generate_text()] {
                server.call_tool("remember", json!({"content": note}));
                notes.push(note);
            }
            let last_note = generate_text();
            let params = json!({"name": "remember", "arguments": {"content": last_note}});
            let request = json!({"jsonrpc": "2.0", "id": 0, "method": "tools/call", "params": params});
            server.send_line(&request.to_string()).unwrap();
            thread::sleep(delay);
            assert!(try_kill(&mut server.process));
            // A response means that the kill came after the write.
            let Some(response) = server.receive_message() else { return true };
            assert!(response["result"].is_object() && response["result"]["isError"] != true, "{response}");
            notes.push(last_note);
            false
        });
        notes
    };
    let acknowledged = run_in_parallel(4, || (0..15).flat_map(run_and_kill_server).collect());
    assert!(list_stored_texts(&environment).is_superset(&acknowledged));
}

#[test]
fn vault_is_usable_after_kill_during_creation() {
    fastrand::seed(1);
    let environment = TestEnvironment::without_model();
    let duration = measure_command(&environment, &["add", "first"]);
    for _ in 0..20 {
        retry_until_interrupted(duration, |delay| {
            fs::remove_dir_all(&environment.vault).unwrap();
            let command = environment.build_command("memvault", &["add", "first"]);
            try_kill_after(command, || environment.vault.exists(), delay)
        });
        environment.add_memory("second", &[]);
        assert!(list_stored_texts(&environment).contains("second"));
    }
}

#[test]
fn a_kill_during_a_rebuild_or_a_purge_loses_no_other_memory() {
    fastrand::seed(2);
    let environment = TestEnvironment::without_model();
    import_random_texts(&environment, 200);
    let export = environment.run_program("memvault", &["export"]).assert_success();
    let duration =
        measure_command(&environment, &["delete", &environment.add_memory("quokka", &[]), "--purge"]);
    let kill_after =
        |args: &[&str], delay| try_kill_after(environment.build_command("memvault", args), || true, delay);
    for _ in 0..4 {
        retry_until_interrupted(duration, |delay| {
            let _ = fs::remove_dir_all(environment.vault.join("index"));
            kill_after(&["status"], delay)
        });
        let mut id = String::new();
        retry_until_interrupted(duration, |delay| {
            id = environment.add_memory("quokka", &[]);
            kill_after(&["delete", &id, "--purge"], delay)
        });
        if list_stored_texts(&environment).contains("quokka") {
            environment.run_json(&["delete", &id, "--purge"]);
        }
        environment.run_json(&["status"]);
        assert!(find_files_containing(&environment.vault, "quokka").is_empty());
        assert!(environment.run_program("memvault", &["export"]).assert_success() == export);
    }
}

#[test]
fn write_on_full_disk_fails_without_data_loss() {
    let environment = TestEnvironment::without_model();
    let mut written = BTreeSet::from([generate_text()]);
    environment.add_memory(written.first().unwrap(), &[]);
    let blocks = environment.vault.join("vault.redb").metadata().unwrap().len() / 512;
    let limited = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" add -");
    let failure = (0..40).find_map(|_| {
        let text = vec![generate_text(); 4000].join(" ");
        let output = run_command(
            environment
                .build_isolated_command("sh")
                .args(["-c", &limited])
                .arg(testkit::get_program_path("memvault")),
            &text,
        );
        written.extend((output.code == Some(0)).then_some(text));
        (output.code != Some(0)).then_some(output)
    });
    let message = failure.expect("the disk never filled").assert_exit_code(1);
    assert!(message.contains("check the free disk space"), "{message}");
    assert!(list_stored_texts(&environment) == written);
    environment.add_memory("There is room again.", &[]);
}

#[test]
fn purge_cleans_all_files_and_running_servers_continue() {
    let environment = TestEnvironment::without_model();
    let id = environment.add_memory("The quokka account is in arrears.", &[]);
    import_random_texts(&environment, 60);
    let mut servers = [environment.start_mcp(&[]), environment.start_mcp(&[])];
    servers[0].call_tool("remember", json!({"content": generate_text()}));
    assert!(servers[1].call_tool("memory_search", json!({"query": "quokka"})).contains(&id));
    environment.run_json(&["delete", &id, "--purge"]);
    for server in &mut servers {
        assert!(!server.call_tool("memory_search", json!({"query": "quokka"})).contains(&id));
        server.call_tool("remember", json!({"content": generate_text()}));
    }
    drop(servers);
    assert_eq!(list_stored_texts(&environment).len(), 63);
    assert!(find_files_containing(&environment.vault, "quokka").is_empty());
}

#[test]
fn corrupt_database_is_an_error_and_not_a_panic() {
    let environment = TestEnvironment::without_model();
    environment.add_memory("Deploys freeze on Fridays.", &[]);
    let database = environment.vault.join("vault.redb");
    let mut bytes = fs::read(&database).unwrap();
    bytes[4096..].fill(0x5a);
    fs::write(&database, bytes).unwrap();
    for args in [&["status"][..], &["list"], &["add", "Tokens expire hourly."]] {
        let message = environment.run_program("memvault", args).assert_exit_code(1);
        assert!(message.starts_with("error: the vault's database is damaged"), "{message}");
    }
    assert!(environment.start_mcp(&[]).call_expecting_error("memory_search", json!({})).contains("damaged"));
}

#[test]
fn server_exits_when_host_disconnects_or_is_killed() {
    let environment = TestEnvironment::without_model();
    let piped = |command: &mut Command| command.stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({"name": "host", "version": "1"});
    let params = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    let initialize_request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    for number in 0..200 {
        let mut host = piped(environment.build_isolated_command("cat").stdin(Stdio::piped()));
        let mut server = piped(
            environment.build_command("memmcp", &[]).stdin(host.stdout.take().unwrap()).stderr(Stdio::null()),
        );
        if number % 4 >= 2 {
            writeln!(host.stdin.as_mut().unwrap(), "{initialize_request}").unwrap();
            BufReader::new(server.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        }
        if number % 2 == 0 {
            assert!(try_kill(&mut host));
        }
        // Waiting closes the host's input, and with it the server's.
        host.wait().unwrap();
        assert_exits(&mut server);
    }
}

fn assert_exits(server: &mut Child) {
    let start_time = Instant::now();
    while server.try_wait().unwrap().is_none() {
        if start_time.elapsed() > Duration::from_secs(30) {
            server.kill().unwrap();
            panic!("a server has outlived its host");
        }
        thread::sleep(Duration::from_millis(1));
    }
}
