//! The measurements on one vault, each through the interface that users call.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use benches::Corpus;
use memcore::{Launch, Models, Vault};
use serde_json::{Value, json};
use testkit::{McpClient, TestEnvironment};

pub type Measurements = Vec<(&'static str, f64)>;

pub struct Bench {
    pub environment: TestEnvironment,
    pub corpus: Corpus,
    run_count: usize,
    name_count: usize,
}

impl Bench {
    pub fn new(seed: u64, run_count: usize) -> Self {
        let environment = TestEnvironment::new();
        // With a remote, a cached vault that was filled in another directory resolves to this project.
        environment
            .run_git(&environment.project, &["remote", "add", "origin", "https://example.com/acme/shop.git"]);
        std::fs::create_dir(environment.project.join("src")).expect("cannot create src");
        for file in Corpus::list_files() {
            std::fs::write(environment.project.join(&file), &file).expect("cannot write a source file");
        }
        Self { environment, corpus: Corpus::new(seed), run_count, name_count: 0 }
    }

    /// Copies the vault from `cache_directory`, or imports `size` memories and caches the vault there.
    pub fn import_cached(&mut self, size: usize, cache_directory: &Path) -> anyhow::Result<Measurements> {
        let vault = self.environment.vault.clone();
        let (from, to) = if cache_directory.exists() {
            (cache_directory, &*vault)
        } else {
            self.measure_import(size).map(|_| (&*vault, cache_directory))?
        };
        std::fs::create_dir_all(to)?;
        // The index validates its files by modification time, which `-p` preserves.
        let copied = Command::new("cp").arg("-Rp").arg(from.join(".")).arg(to).status()?;
        anyhow::ensure!(copied.success(), "could not copy {}", from.display());
        Ok(Measurements::new())
    }

    pub fn measure_import(&mut self, size: usize) -> anyhow::Result<Measurements> {
        let file = self.write_import_file(size)?;
        let started = Instant::now();
        let mut import = self
            .environment
            .build_command("memvault", &["import"])
            .arg(file)
            .stdout(Stdio::null())
            .spawn()?;
        let mut peak = 0.0;
        while import.try_wait()?.is_none() {
            peak = read_resident_mib(import.id(), "VmHWM:").unwrap_or(peak);
            std::thread::sleep(Duration::from_millis(10));
        }
        anyhow::ensure!(import.wait()?.success(), "the import failed");
        Ok(vec![
            ("import, per memory", get_elapsed_millis(started) / size as f64),
            ("import, peak MiB", peak),
        ])
    }

    /// Fills the vault as real use does: one durable write at a time, by successive server processes.
    pub fn fill_incrementally(&mut self, size: usize) -> Measurements {
        for _ in 0..size.div_ceil(500) {
            let mut server = self.environment.start_mcp(&[]);
            (0..size.min(500)).for_each(|_| _ = self.time_write(&mut server));
        }
        Measurements::new()
    }

    pub fn measure_hooks(&mut self) -> Measurements {
        let long_prompt = self.corpus.generate_long_prompt(5 << 20);
        let tool = json!({"tool_name": "Read", "tool_input": {"file_path": "README.md"}});
        let mut server = self.environment.start_mcp(&[]);
        vec![
            (
                "a process that does nothing",
                self.measure_median(|bench| {
                    time_command(&mut bench.environment.build_isolated_command("/bin/true"), b"{}")
                }),
            ),
            (
                "hook, short prompt",
                self.measure_median(|bench| bench.time_prompt_hook(Corpus::generate_prompt)),
            ),
            (
                "hook, 2,000 characters",
                self.measure_median(|bench| {
                    bench.time_prompt_hook(|corpus| corpus.generate_long_prompt(2000))
                }),
            ),
            ("hook, 5 MB", self.measure_median(|bench| bench.time_prompt_hook(|_| long_prompt.clone()))),
            (
                "hook, \"yes\"",
                self.measure_median(|bench| {
                    bench.time_hook("UserPromptSubmit", "talk", json!({"prompt": "yes"}))
                }),
            ),
            (
                "hook, tool event",
                self.measure_median(|bench| bench.time_hook("PostToolUse", "talk", tool.clone())),
            ),
            (
                "hook, straight after a write",
                self.measure_median(|bench| {
                    bench.time_write(&mut server);
                    bench.time_prompt_hook(Corpus::generate_prompt)
                }),
            ),
        ]
    }

    pub fn measure_server(&mut self) -> Measurements {
        let first = self.measure_median(|bench| {
            let started = Instant::now();
            let mut server = bench.environment.start_mcp(&[]);
            server.list_tools();
            server.call_tool("memory_search", json!({"query": bench.corpus.generate_prompt()}));
            get_elapsed_millis(started)
        });
        let mut server = self.environment.start_mcp(&[]);
        let hybrid = self.measure_median(|bench| {
            time_tool_call(&mut server, "memory_search", json!({"query": bench.corpus.generate_prompt()}))
        });
        let keyword = self.measure_median(|bench| {
            time_tool_call(
                &mut server,
                "memory_search",
                json!({"query": bench.corpus.generate_keywords(), "mode": "keyword"}),
            )
        });
        let write = self.measure_median(|bench| bench.time_write(&mut server));
        vec![
            ("MCP, spawn to first result", first),
            ("MCP, hybrid search", hybrid),
            ("MCP, keyword search", keyword),
            ("MCP, durable write", write),
            ("MCP, resident MiB", read_resident_mib(server.process.id(), "VmRSS:").unwrap_or(f64::NAN)),
        ]
    }

    pub fn measure_library_and_cli(&mut self) -> Measurements {
        let vault = Vault::at(&self.environment.vault).models(Models::new(&self.environment.models)).open();
        let scope = vault.scope(Launch::agent("bench", &self.environment.project));
        let library = self.measure_median(|bench| {
            let (prompt, started) = (bench.corpus.generate_prompt(), Instant::now());
            scope.search(prompt).expect("the search failed");
            get_elapsed_millis(started)
        });
        let mut command = |subcommand: &str, text: fn(&mut Corpus) -> String| {
            self.measure_median(|bench| {
                time_command(
                    &mut bench.environment.build_command("memvault", &[subcommand, &text(&mut bench.corpus)]),
                    b"",
                )
            })
        };
        let (search, add) =
            (command("search", Corpus::generate_prompt), command("add", Corpus::generate_memory));
        vec![("library, hybrid search", library), ("memvault search", search), ("memvault add", add)]
    }

    /// Times session start with and without sync, and imports of a teammate's additions.
    pub fn measure_sync(&mut self) -> anyhow::Result<Measurements> {
        let teammate = self.environment.root.join("teammate").display().to_string();
        for vault in [&self.environment.vault.display().to_string(), &teammate] {
            self.environment.run_program("memvault", &["sync", "init", "--vault", vault]).assert_success();
        }
        self.environment.run_program("memvault", &["sync", "--yes"]).assert_success();
        let (directory, moved_directory) =
            (self.environment.project.join(".memvault"), self.environment.root.join("aside"));
        // Alternate the two cases, so that system load affects both equally.
        let (mut with_sync, mut without_sync) = (Vec::new(), Vec::new());
        for run in 0..self.run_count {
            with_sync.push(self.time_hook("SessionStart", &format!("with {run}"), json!({})));
            std::fs::rename(&directory, &moved_directory)?;
            without_sync.push(self.time_hook("SessionStart", &format!("without {run}"), json!({})));
            std::fs::rename(&moved_directory, &directory)?;
        }
        let mut measurements = vec![
            ("session start, no sync", compute_median(without_sync)),
            ("session start, nothing new", compute_median(with_sync)),
        ];
        for (label, count) in
            [("import, none new", 0), ("import, 1", 1), ("import, 10", 10), ("import, 100", 100)]
        {
            let file = self.write_import_file(count)?;
            self.environment
                .run_program("memvault", &["import", &file.to_string_lossy(), "--vault", &teammate]);
            self.environment
                .run_program("memvault", &["sync", "export", "--yes", "--vault", &teammate])
                .assert_success();
            measurements.push((
                label,
                time_command(&mut self.environment.build_command("memvault", &["sync", "import"]), b""),
            ));
        }
        Ok(measurements)
    }

    /// Writes an import file with `count` new memories, and returns its path.
    fn write_import_file(&mut self, count: usize) -> anyhow::Result<PathBuf> {
        let file = self.environment.root.join("memories.jsonl");
        let lines = (0..count).map(|_| self.corpus.generate_import_line().to_string() + "\n");
        std::fs::write(&file, lines.collect::<String>())?;
        Ok(file)
    }

    fn time_write(&mut self, server: &mut McpClient) -> f64 {
        time_tool_call(server, "remember", json!({"content": self.corpus.generate_memory()}))
    }

    /// Uses a new session each time, because a memory is delivered only once per session.
    fn time_prompt_hook(&mut self, prompt: impl Fn(&mut Corpus) -> String) -> f64 {
        let (payload, session) = (json!({"prompt": prompt(&mut self.corpus)}), self.generate_name());
        self.time_hook("UserPromptSubmit", &session, payload)
    }

    /// Returns a unique name.
    pub fn generate_name(&mut self) -> String {
        self.name_count += 1;
        format!("n{}x", self.name_count)
    }

    pub fn time_hook(&self, event: &str, session: &str, mut payload: Value) -> f64 {
        (payload["hook_event_name"], payload["session_id"]) = (json!(event), json!(session));
        payload["cwd"] = json!(self.environment.project);
        time_command(
            &mut self.environment.build_command("memhooks", &["run", "claude", event]),
            payload.to_string().as_bytes(),
        )
    }

    pub fn measure_median(&mut self, mut sample: impl FnMut(&mut Self) -> f64) -> f64 {
        compute_median((0..self.run_count).map(|_| sample(self)).collect())
    }
}

fn compute_median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Returns the milliseconds from spawning `command` until it exits.
pub fn time_command(command: &mut Command, input: &[u8]) -> f64 {
    let started = Instant::now();
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("it is built");
    let _ = child.stdin.take().expect("it is piped").write_all(input);
    let (output, elapsed) = (child.wait_with_output().expect("it was started"), get_elapsed_millis(started));
    // A failed check also exits with 1, but prints no error.
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code().is_some_and(|code| code < 2) && !stderr.contains("error:"),
        "{command:?}: {stderr}"
    );
    elapsed
}

pub fn time_tool_call(server: &mut McpClient, tool: &str, arguments: Value) -> f64 {
    let started = Instant::now();
    server.call_tool(tool, arguments);
    get_elapsed_millis(started)
}

pub fn get_elapsed_millis(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// Reads `field` from `/proc/PID/status` in MiB. Returns `None` on systems other than Linux.
fn read_resident_mib(process_id: u32, field: &str) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process_id}/status")).ok()?;
    Some(status.split_once(field)?.1.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}
