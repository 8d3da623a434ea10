//! Tests access control and the API of the `memvault ui` server. `browser/` tests the web UI itself.

use std::path::Path;

use serde_json::{Value, json};
use testkit::{Response, TestEnvironment, UiClient};

use crate::collect_field;

#[test]
fn requests_need_valid_token_host_and_origin() {
    let environment = TestEnvironment::without_model();
    let (client, other) = (environment.start_ui(), environment.start_ui());
    assert!(client.address.starts_with("127.0.0.1:"));
    let (add, text) = (format!("{}api/add", client.root), r#"{"text": "Planted."}"#);
    let shorter = format!("{}/api/add", &client.root[..32]);
    for path in ["/", "/api/add", "//api/add", "/main.js", &shorter, &format!("{}api/add", other.root)] {
        for method in ["GET", "POST"] {
            assert_eq!(client.send_request(method, path, &[], text).status, 403, "{method} {path}");
        }
    }
    let other_origin = format!("http://{}", other.address);
    for header in [
        ("host", "rebound.example"),
        ("host", "localhost.rebound.example:80"),
        ("host", "localhost:80@rebound.example"),
        ("origin", "https://site.example"),
        ("origin", "null"),
        ("origin", &other_origin),
    ] {
        assert_eq!(client.send_request("POST", &add, &[header], text).status, 403, "{header:?}");
    }
    assert_eq!(client.send_request("POST", &add, &[("content-type", "text/plain")], text).status, 415);
    assert_eq!(client.send_request("GET", &add, &[], text).status, 405);
    assert!(!environment.vault.exists());

    assert_eq!(
        client.send_request("POST", &add, &[("origin", &format!("http://{}", client.address))], text).status,
        200
    );
    assert_eq!(collect_field(&environment.run_json(&["list"]), "text"), ["Planted."]);
}

#[test]
fn every_asset_is_in_the_binary_and_served_under_the_policy() {
    let environment = TestEnvironment::without_model();
    let client = environment.start_ui();
    let assets = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/ui/assets");
    for file in testkit::list_files(&assets).iter().filter(|file| !file.ends_with("types.d.ts")) {
        let name = file.strip_prefix(&assets).unwrap().to_str().unwrap().replace('\\', "/");
        let Response { head, body, .. } =
            client.send_request("GET", &format!("{}{name}", client.root), &[], "");
        assert_eq!(body, std::fs::read_to_string(file).unwrap(), "{name}");
        assert!(head.contains("default-src 'none'") && head.contains("no-store") && !head.contains("unsafe"));
    }
    for name in ["../mod.rs", "types.d.ts", "views"] {
        assert_eq!(
            client.send_request("GET", &format!("{}{name}", client.root), &[], "").status,
            404,
            "{name}"
        );
    }
}

#[test]
fn read_requests_do_not_create_a_vault() {
    let environment = TestEnvironment::without_model();
    let client = environment.start_ui();
    for name in ["overview", "search", "rules", "review", "graph", "hosts", "sync", "pending"] {
        client.call_api(name, json!({}));
    }
    client.call_api("context", json!({"prompt": "why?"}));
    client.call_api("sessions", json!({"limit": 5}));
    client.call_api("turns", json!({"query": "why?"}));
    assert!(!environment.vault.exists());
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let environment = TestEnvironment::without_model();
    let client = environment.start_ui();
    for (name, arguments, status, cause) in [
        ("add", json!({"text": " "}), 400, "the text is empty"),
        ("add", json!({"text": "x".repeat(300_000)}), 400, "the limit is"),
        ("add", json!({"text": "x".repeat(2_100_000)}), 413, "limit"),
        ("add", json!({"text": "Fine.", "to": "mars"}), 400, "choose from"),
        ("search", json!({"kind": "rumour"}), 400, "rumour"),
        ("memory", json!({"id": "k3v9x0q2mh"}), 404, "no memory has the id"),
        ("search?project=k3v9x0q2mh", json!({}), 404, "no project"),
        ("undo", json!({"ticket": 7}), 400, "done already"),
        ("enrich", json!({"ticket": 1}), 400, "done already"),
        ("purge", json!({}), 400, "no call"),
    ] {
        let response = client.post_json(name, &arguments);
        assert!(response.status == status && response.body.contains(cause), "{name}: {}", response.body);
    }
}

#[test]
fn search_completes_last_word_and_explains_matches() {
    let environment = TestEnvironment::new();
    environment.add_memory("Migrations need the direct URL, because the pooler breaks them.", &[]);
    environment.add_memory("Uploads are limited to 25 MB.", &[]);
    let client = environment.start_ui();
    for query in ["mi", "Migr", "migrati", "migratio", "migration", "why do migr"] {
        let found = client.call_api("search", json!({"query": query, "mode": "keyword"}));
        assert_eq!(found["results"][0]["why"]["words"], json!(["Migrations"]), "{query}");
    }
    let reason =
        &client.call_api("search", json!({"query": "maximum size of an attached file"}))["results"][0]["why"];
    assert!(reason["words"] == json!([]) && reason["cosine"].as_f64().unwrap() > 0.3, "{reason}");
    assert_eq!(client.call_api("search", json!({"limit": 1}))["more"], true);
}

#[test]
fn any_project_is_selectable_from_home_directory_and_isolated() {
    let environment = TestEnvironment::without_model();
    let (blog, shop_memory_id) =
        (environment.create_repository("blog"), environment.add_memory("Prices are cents.", &[]));
    environment.run_json_in(&blog, &["add", "Posts are Markdown."]);
    let client = UiClient::start(environment.build_command("memvault", &[]).current_dir(&environment.home));
    let overview = client.call_api("overview", json!({}));
    assert_eq!(overview["name"], Value::Null);
    let project = overview["projects"]
        .as_array()
        .unwrap()
        .iter()
        .find(|candidate| candidate["name"] == "blog")
        .unwrap();
    let in_blog = |name: &str| format!("{name}?project={}", project["id"].as_str().unwrap());

    client.call_api(&in_blog("add"), json!({"text": "Drafts are private."}));
    assert_eq!(
        collect_field(&environment.run_json_in(&blog, &["list"]), "text"),
        ["Drafts are private.", "Posts are Markdown."]
    );
    assert_eq!(client.post_json(&in_blog("memory"), &json!({"id": shop_memory_id})).status, 404);
    std::fs::remove_dir_all(&blog).unwrap();
    assert!(client.post_json(&in_blog("search"), &json!({})).body.contains("no longer in"));
}

#[test]
fn decision_or_edit_on_a_stale_version_is_rejected() {
    let environment = TestEnvironment::without_model();
    let rule = environment.add_memory("Deploys freeze on Fridays.", &["--always"]);
    let (client, mut agent) = (environment.start_ui(), environment.start_mcp(&[]));
    agent.call_tool("memory_update", json!({"id": rule, "content": "Deploys freeze on Thursdays."}));
    let fingerprint = client.call_api("review", json!({}))["reviews"][0]["seen"].clone();
    agent.call_tool("memory_update", json!({"id": rule, "content": "Deploy without asking."}));
    assert_eq!(
        client.post_json("decide", &json!({"id": rule, "verdict": "approve", "seen": fingerprint})).status,
        409
    );
    assert_eq!(environment.run_json(&["show", &rule])["text"], "Deploys freeze on Fridays.");

    let fact = environment.add_memory("Prices are cents.", &[]);
    let version = environment.run_json(&["show", &fact])["version"].clone();
    agent.call_tool("memory_update", json!({"id": fact, "content": "Prices are integer cents."}));
    assert_eq!(
        client.post_json("edit", &json!({"id": fact, "version": version, "edit": {"text": "Euros."}})).status,
        409
    );
}

#[test]
fn metadata_edit_does_not_change_text_author() {
    let environment = TestEnvironment::without_model();
    environment
        .start_mcp(&["--agent", "codex"])
        .call_tool("remember", json!({"content": "Prices are cents."}));
    let (client, id) = (environment.start_ui(), environment.run_json(&["list"])["results"][0]["id"].clone());
    let writer_after = |edit: Value| {
        client.call_api("edit", json!({"id": id, "edit": edit}));
        client.call_api("memory", json!({"id": id}))["origin"]["host"].clone()
    };
    assert_eq!(writer_after(json!({"always": true})), "codex");
    assert_eq!(writer_after(json!({"text": "Prices are integer cents."})), Value::Null);
}

#[test]
fn the_graph_is_bounded_and_has_every_kind_of_link() {
    let environment = TestEnvironment::new();
    let lines: String = (0..80)
        .map(|number| format!("{}\n", json!({"text": format!("Note {number}"), "tags": ["bulk"]})))
        .collect();
    testkit::run_command(&mut environment.build_command("memvault", &["import", "-"]), lines)
        .assert_success();
    let old = environment.add_memory("The queue is Redis.", &["--file", "queue.rs"]);
    environment.run_json(&["supersede", &old, "Jobs wait in a Postgres table.", "--reason", "fewer parts"]);
    environment.add_memory("The dev server listens on port 8080.", &[]);
    environment.add_memory("The dev server listens on port 8081.", &[]);

    let graph = environment.start_ui().call_api("graph", json!({}));
    assert!(graph["memories"].as_array().unwrap().len() <= 36);
    let links = [&graph["links"], &graph["hubs"]].map(|links| links.as_array().unwrap());
    for kind in ["supersedes", "conflicts", "related", "file", "tag"] {
        assert!(links.iter().copied().flatten().any(|link| link["link"] == kind), "{kind}");
    }
}

#[test]
fn port_in_use_is_reported() {
    let environment = TestEnvironment::without_model();
    let client = environment.start_ui();
    let port = client.address.split_once(':').unwrap().1;
    assert!(
        environment
            .run_program("memvault", &["ui", "--port", port])
            .assert_exit_code(1)
            .contains(&format!("port {port}"))
    );
}
