//! Fetching, from a mock hub on the loopback interface.

use std::assert_matches;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

use memmodel::{DEFAULT_MODEL, ModelError};

use crate::model_fixture::{ModelFixture, encode_sample, list_files};

const NAME: &str = "acme/toy";

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    TruncatedWeights,
    Unavailable,
    /// The first request gets HTTP 429, and the first weights response is truncated.
    Transient,
}

/// Serves the fixture's files for every model name and revision.
struct MockHub {
    url: String,
    weight_download_count: Arc<AtomicUsize>,
}

impl MockHub {
    fn start_server(fixture: &ModelFixture, fault: Fault) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            weight_download_count: Arc::default(),
        };
        let (source, weight_download_count) =
            (fixture.get_source_directory(), Arc::clone(&hub.weight_download_count));
        thread::spawn(move || {
            for (index, mut stream) in listener.incoming().flatten().enumerate() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                // GET /OWNER/MODEL/resolve/REVISION/FILE HTTP/1.1
                let file = request[0].split(' ').nth(1).unwrap().splitn(6, '/').last().unwrap();
                let (status, mut body) = match fs::read(source.join(file)) {
                    _ if fault == Fault::Unavailable => (503, Vec::new()),
                    _ if fault == Fault::Transient && index == 0 => (429, Vec::new()),
                    Ok(body) => (200, body),
                    Err(_) => (404, Vec::new()),
                };
                let head = format!(
                    "HTTP/1.1 {status} \r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                    body.len()
                );
                if file == "model.safetensors" {
                    let is_first = weight_download_count.fetch_add(1, Ordering::SeqCst) == 0;
                    if fault == Fault::TruncatedWeights || (fault == Fault::Transient && is_first) {
                        body.truncate(body.len() / 2);
                    }
                }
                stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
            }
        });
        hub
    }

    fn fetch_model(&self, fixture: &ModelFixture, name: &str) -> Result<(), ModelError> {
        fixture.open_models().fetch_from(&self.url, name, &mut |_, _| {})
    }

    fn count_weight_downloads(&self) -> usize {
        self.weight_download_count.load(Ordering::SeqCst)
    }
}

fn list_extensions(fixture: &ModelFixture) -> Vec<String> {
    list_files(&fixture.get_model_directory())
        .iter()
        .map(|path| path.extension().unwrap().display().to_string())
        .collect()
}

#[test]
fn a_fetch_reports_progress_and_keeps_only_the_prepared_model() {
    let fixture = ModelFixture::new(1);
    let mut last = None;
    let hub = MockHub::start_server(&fixture, Fault::None);
    fixture.open_models().fetch_from(&hub.url, NAME, &mut |done, total| last = Some((done, total))).unwrap();

    let size = fixture.get_source_directory().join("model.safetensors").metadata().unwrap().len();
    assert_eq!(last, Some((size, Some(size))));
    assert_eq!(list_extensions(&fixture), ["lock", "model", "stamp"]);
    assert_eq!(
        encode_sample(&fixture.open_models().load(NAME).unwrap()),
        encode_sample(&fixture.add_and_load())
    );
}

#[test]
fn concurrent_fetches_download_once() {
    let fixture = ModelFixture::new(1);
    let hub = MockHub::start_server(&fixture, Fault::None);
    thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| hub.fetch_model(&fixture, NAME).unwrap());
        }
    });
    assert_eq!(hub.count_weight_downloads(), 1);
}

#[test]
fn fetch_replaces_corrupt_model_and_partial_file() {
    let fixture = ModelFixture::new(1);
    let hub = MockHub::start_server(&fixture, Fault::None);
    hub.fetch_model(&fixture, NAME).unwrap();
    fs::write(fixture.find_prepared_file(), "damaged").unwrap();
    fs::write(fixture.find_prepared_file().with_extension("partial"), "half").unwrap();

    hub.fetch_model(&fixture, NAME).unwrap();
    fixture.open_models().load(NAME).unwrap();
    assert_eq!(list_extensions(&fixture), ["lock", "model", "stamp"]);
}

#[test]
fn pinned_model_is_rejected_on_checksum_mismatch() {
    let fixture = ModelFixture::new(1);
    let result = MockHub::start_server(&fixture, Fault::None).fetch_model(&fixture, DEFAULT_MODEL);
    assert_matches!(result, Err(ModelError::ChecksumMismatch { .. }));
    assert_eq!(list_extensions(&fixture), ["lock"]);
}

#[test]
fn rate_limit_and_interrupted_transfer_are_retried() {
    let fixture = ModelFixture::new(1);
    MockHub::start_server(&fixture, Fault::Transient).fetch_model(&fixture, NAME).unwrap();
    fixture.open_models().load(NAME).unwrap();
}

#[test]
fn fetch_fails_when_lock_heartbeat_expires() {
    let fixture = ModelFixture::new(1);
    let hub = MockHub::start_server(&fixture, Fault::None);
    hub.fetch_model(&fixture, NAME).unwrap();
    let lock = fs::File::create(fixture.find_prepared_file().with_extension("lock")).unwrap();
    fs::remove_file(fixture.find_prepared_file()).unwrap();
    lock.lock().and_then(|()| lock.set_modified(std::time::UNIX_EPOCH)).unwrap();
    assert_matches!(hub.fetch_model(&fixture, NAME), Err(ModelError::Io { .. }));
    lock.unlock().unwrap();
    hub.fetch_model(&fixture, NAME).unwrap();
}

#[test]
fn a_failed_download_installs_nothing() {
    for (fault, expected) in [(Fault::TruncatedWeights, None), (Fault::Unavailable, Some(503))] {
        let fixture = ModelFixture::new(1);
        let result = MockHub::start_server(&fixture, fault).fetch_model(&fixture, NAME);
        assert_matches!(result, Err(ModelError::Download { status, .. }) if status == expected);
        assert_eq!(list_extensions(&fixture), ["lock"]);
    }
}

#[test]
fn an_unsupported_model_is_refused_before_its_weights_are_downloaded() {
    let fixture = ModelFixture::new(1);
    fixture.write_json("config.json", &serde_json::json!({ "model_type": "mpnet" }));
    let hub = MockHub::start_server(&fixture, Fault::None);
    assert_matches!(hub.fetch_model(&fixture, NAME), Err(ModelError::Unsupported { .. }));
    assert_eq!(hub.count_weight_downloads(), 0);
}
