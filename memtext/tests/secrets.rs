//! Secrets are redacted and other text is kept. Fake secrets are built at run time to avoid scanner alerts.

use memtext::{redact_content, redact_secrets};

fn generate_token(len: usize) -> String {
    "q7Zk2Lw9Xv4Rb8Tn3Hy6".chars().cycle().take(len).collect()
}

/// Asserts that `secret`, put in place of `§`, is all that is replaced.
#[track_caller]
fn assert_redacted(template: &str, secret: &str, kind: &str) {
    let expected = template.replace('§', &format!("[redacted:{kind}]"));
    assert_eq!(redact_secrets(&template.replace('§', secret)), expected);
    assert_eq!(redact_secrets(&expected), expected);
}

#[test]
fn vendor_tokens_are_redacted_in_any_context() {
    for (prefix, len, kind) in [
        ("sk-ant-api03-", 93, "anthropic-key"),
        ("sk-proj-", 48, "openai-key"),
        ("ghp_", 36, "github-token"),
        ("github_pat_", 82, "github-token"),
        ("glpat-", 20, "gitlab-token"),
        ("AKIA", 16, "aws-key"),
        ("AIza", 35, "google-key"),
        ("xoxb-1234-5678-", 24, "slack-token"),
        ("sk_live_", 24, "stripe-key"),
        ("npm_", 36, "npm-token"),
        ("pypi-", 80, "pypi-token"),
        ("hf_", 34, "huggingface-token"),
        ("eyJhbGciOiJub25lIn0.eyJhIjoxfQ.", 43, "jwt"),
        ("123456789:AA", 33, "telegram-token"),
    ] {
        for template in [
            "§",
            "Use §.",
            "KEY=\"§\"",
            "notes/old-§.txt",
            "first\\n§",
            "密钥§在这里",
            "https://a.example/?t=§",
        ] {
            assert_redacted(template, &format!("{prefix}{}", generate_token(len)), kind);
        }
    }
}

#[test]
fn private_keys_are_redacted_even_when_truncated() {
    let armor = |word| format!("-----{word} RSA PRIVATE {}-----", "KEY");
    for separator in ["\n", "\r\n", "\\n", " "] {
        let open =
            [armor("BEGIN"), generate_token(64), generate_token(64), generate_token(6)].join(separator);
        let closed = [open.clone(), armor("END")].join(separator);
        assert_redacted("The key:\n§\nand that is all.", &closed, "private-key");
        assert_redacted("The key:\n§\nand that is all.", &open, "private-key");
    }
    let prose = format!("The file starts with {} and ends with {}.", armor("BEGIN"), armor("END"));
    assert_eq!(redact_secrets(&prose), prose);
}

#[test]
fn passwords_are_detected_by_label() {
    for template in [
        "postgres://app:§@db.example:5432/shop",
        "redis://:§@cache",
        "DB_PASSWORD=§ make run",
        "export PGPASSWORD='§'",
        "{\"password\": \"§\", \"user\": \"app\"}",
        "{\\\"password\\\":\\\"§\\\"}",
        "db:\n  password: §\n  host: db",
        "config['password'] = '§'",
        "Server=db;Password=§;Timeout=5",
        "https://a.example/login?password=§&next=/",
        "<password>§</password>",
        "tool --password § --verbose",
        "mysql -u root -p§ shop",
        "curl -u admin:§ https://a.example",
        "CREATE USER app IDENTIFIED BY '§';",
        "the password is §",
        "The password for the staging database is §, for now.",
        "We changed the admin password to `§`.",
        "Log in with password § and wait.",
        "**Password:** §",
        "数据库密码是§，请保密",
        "Das Passwort ist §.",
    ] {
        assert_redacted(template, &["hunter", "2!x"].concat(), "password");
    }
    assert_redacted("amqp://app:§@broker/vhost", "p@ss:w0rd", "password");
    assert_redacted("POSTGRES_PASSWORD=§", "swordfish", "password");
    assert_redacted("passphrase: \"§\"", "correct horse battery", "password");
}

#[test]
fn table_secrets_are_detected_by_row_or_column_label() {
    for template in [
        "| password | § |",
        "Staging: | user | app | password | § |",
        "|**Admin password:**|`§`|",
        "| Host | Password | Port |\r\n|:--|---|--:|\r\n| db-primary1 | § | 543210 |\r\n| | § | |",
        "User | DB password (staging)\n--- | ---\nzoë | §\n\nbuild | release-2026",
        "| Name | Meaning | Default |\n|-|-|-|\n| DB_PASSWORD | For the shop | § |\n| DB_HOST | Its host | db-primary1 |",
    ] {
        assert_redacted(template, &["hunter", "2xyz"].concat(), "password");
    }
    assert_redacted("| User | Password |\n|---|---|\n| zoe | § |", "swordfish", "password");
    assert_redacted("| Key | Value |\n|---|---|\n| Password | § |", "sword\\|fish", "password");
    assert_redacted("| Service | API key |\n|---|---|\n| maps | § |", &generate_token(32), "token");
    for text in [
        "| Field | Type | Note |\n|---|---|---|\n| password | string | At least 12 characters |",
        "| Column | Type |\n|---|---|\n| password | VARCHAR(255) |\n| token | sha256 |",
        "| User | Password |\n|---|---|\n| a | n/a |\n| b | — |\n| c | $DB_PASSWORD |\n| d | ask Zoë |\n| e | **** |",
        "| Role | Reset password |\n|---|---|\n| admin | allowed |",
        "| Token | Secret |\n|---|---|\n| blue-500 | DEPLOY_KEY |",
        "cat notes | grep password | sha256sum | cut -c1-8",
    ] {
        assert_eq!(redact_secrets(text), text);
    }
}

#[test]
fn tokens_are_detected_by_label() {
    for (template, kind) in [
        ("API_TOKEN=§", "token"),
        ("apiKey: '§',", "token"),
        ("X-Api-Key: §", "token"),
        ("The API key is §.", "token"),
        ("//registry.example/:_authToken=§", "token"),
        ("aws_secret_access_key = §", "token"),
        ("curl -H \"Authorization: Bearer §\" a.example", "token"),
        ("Authorization: Basic §", "token"),
        ("client_secret=§", "secret"),
        ("SECRET_KEY_BASE=§", "token"),
        ("MAPS_KEY=§", "secret"),
        ("https://a.example/f?sv=1&sig=§&se=2", "secret"),
        ("https://hooks.slack.com/services/§", "webhook"),
    ] {
        assert_redacted(template, &generate_token(32), kind);
        assert_redacted(template, &"9f86d081".repeat(5), kind);
    }
    assert_redacted("Cookie: §\nAccept: */*", &format!("theme=dark; sid={}", generate_token(24)), "cookie");
}

#[test]
fn secret_names_references_and_descriptions_are_kept() {
    for text in [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8, request 550e8400-e29b-41d4-a716-446655440000.",
        "CACHE_KEY=9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Put the secret it prints in WEBHOOK_SECRET.",
        "API_TOKEN=$CI_TOKEN DB_PASSWORD=${DB_PASSWORD} SECRET=%SECRET% TOKEN=$(cat token)",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "API_KEY=<your-key> TOKEN=your_token_here PASSWORD=**** SECRET=... KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "password = os.environ[\"DB_PASSWORD\"]",
        "const apiKey = process.env.API_KEY;",
        "connect(user=user, password=password)",
        "password: String,",
        "PWD=/srv/app PRIVATE_KEY=~/.ssh/id_ed25519 PASSWORD_FILE=/run/secrets/db",
        "max_tokens=4096 token_limit=100000",
        "The password is hashed with bcrypt. The password is argon2id-hashed. The token is valid for 3600s.",
        "The password is in 1Password, and the secret is base64-encoded.",
        "Password: ask the on-call engineer.",
        "The token is stored in auth/token_v2.json.",
        "Send Authorization: Bearer <token>; bearer authentication is required.",
        "postgres://user:password@localhost/db ssh://git@host.example:22/repo http://localhost:3000/@scope/pkg",
        "hf_hub_download_with_retries_and_backoff npm_config_registry_override_for_tests sk-learn-compatible-estimators",
        "mkdir -p build && mysql -u root -p shop",
        "Token::Identifier and password == other",
    ] {
        assert_eq!(redact_secrets(text), text);
    }
}

#[test]
fn passwords_without_a_digit_are_redacted() {
    for template in [
        "The staging admin password is §",
        "The password for the router is §, and the user is zoe.",
        "The password is § on staging.",
        "For staging use password: §",
        "We changed the password to `§`.",
        "docker login --username zoe --password § registry.example",
        "Log in with password §.",
        "Use user zoe and password §.",
        "数据库密码是§，请保密",
        "machine git.example login zoe password §",
        "machine git.example\n  login zoe\n  password §\n",
        "db.example:5432:shop:app:§",
        "Add `*:*:*:app:§` to .pgpass.",
        "Staging login: admin / §",
        "Credentials (user / password): zoe / §.",
        "- name: DB_PASSWORD\n  value: §\n- name: DB_HOST\n  value: db-primary1",
        "- value: db-primary1\n  name: DB_HOST\n- value: \"§\"\n  name: DB_PASSWORD",
        "- name: DB_PASSWORD value: §",
        r#"[{"name": "DB_PASSWORD", "value": "§"}, {"value": "db-primary1", "name": "DB_HOST"}]"#,
        r#"[{"name":"DB_HOST","value":"db-primary1"},{"value":"§","name":"DB_PASSWORD"}]"#,
        "<property><name>db.password</name><value>§</value></property>",
        "put-parameter --name /prod/db/password --value §",
    ] {
        for password in ["kTQwzrXbnPLfaV", "vqhzRTnwkdoXpl", "swordfish", "Marmalade", "blue-horse-staple"] {
            assert_redacted(template, password, "password");
        }
    }
    assert_redacted("Sign in as zoe/§ first.", "q7Zk2Lw9Xv4R", "password");
    assert_redacted("- name: API_TOKEN\n  value: §", &generate_token(20), "token");
}

#[test]
fn variable_references_are_kept_in_every_syntax() {
    let references = r"\${process.env.TILE_TOKEN} \$DB_PASS1 $$DB_PASS $${db_pass} $env:DB_PASS2 ${env:S3_KEY} $1 %DB_PASS1% \
        !DB_PASS! #{ENV['S3_KEY']} {{.Values.s3Key}} <%=s3_key%> %(s3_key)s %{s3_key} @DB_PASS@ :password $db_pass1 \
        $this->s3_key $config.s3Key \(s3Key) __DB_PASS__ !Ref *db_password env:S3_KEY vault:kv/s3#key \
        s3_config.password base64.b64decode(blob) prefix-${S3_KEY} %24%7BS3_KEY%7D @Microsoft.KeyVault(SecretName=s3)";
    for reference in references.split_whitespace().filter(|word| *word != "\\") {
        for template in [
            "https://a.example/?access_token=§",
            "DB_PASSWORD=§",
            "password: \"§\"",
            "The password is §",
            "postgres://app:§@db/shop",
            "Authorization: Bearer §",
            "- name: DB_PASSWORD\n  value: §",
        ] {
            let text = template.replace('§', reference);
            assert_eq!(redact_content(&text), text);
        }
    }
}

#[test]
fn descriptions_of_passwords_are_kept() {
    for text in [
        "The password is required. The password is wrong. The password was reset yesterday.",
        "The password is case-sensitive, and the old password is unrecoverable.",
        "The password is kept in the keychain. The password for staging is elsewhere.",
        "Never send the password to support. Log in with password authentication.",
        "DEPLOY_PASSWORD=yourpassword postgres://USER:PASSWORD@db",
        "The password is useful for tests. The password is obvious. password=args.password2 token=access_token_v2",
        "Pass the --password flag, or --password to be prompted.",
        "fn connect(user: Name, password: SecretString) { let password = entered; }",
        "Login: email / password. Login: Google / GitHub. The login code is in src/auth2.ts.",
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n- name: MODE\n  value: production",
        "2001:4860:abcd:ef01:1:2 main.rs:1200:5:error:expected host:5432:db:user:password",
        r#"{"sessionId": "5b1e7c02-93af-4d6e-8c11-0f2a7d94be63"} TENANT_KEY=5b1e7c02-93af-4d6e-8c11-0f2a7d94be63"#,
    ] {
        assert_eq!(redact_content(text), text);
    }
}

#[test]
fn an_unlabelled_random_string_is_redacted_in_content_only() {
    let token = generate_token(32);
    for template in ["§", "Paste § into the billing console.", "MAPS=§", "Use `§`."] {
        let text = template.replace('§', &token);
        assert_eq!(redact_content(&text), template.replace('§', "[redacted:secret]"));
        assert_eq!(redact_secrets(&text), text);
    }
    for template in [
        "The document id is §.",
        "https://docs.example/d/§/edit https://a.example/?list=§",
        "cus_§ sha256-§ dist/§.js §== §§§",
        "dGhlIHF1aWNrIGJyb3duIGZveCBqdW1wcyBv 0x52908400098527886E0F7030069857D2E4169eE7",
        "AbstractS3ACommitterFactoryV2Test convertUtf8ToUtf16LEWithBOM2 XMLHttpRequestEventTargetV2",
    ] {
        let text = template.replace('§', &token);
        assert_eq!(redact_content(&text), text);
    }
}

#[test]
fn passwords_after_a_config_directive_are_redacted() {
    for template in [
        "port 6379\nrequirepass §\n",
        "Set `masterauth §` too.",
        "redis-server --requirepass § --save",
        "rootpw \"§\"",
    ] {
        assert_redacted(template, "marigold", "password");
    }
    for text in [
        "requirepass must be set.",
        "Turn requirepass on",
        "requirepass $REDIS_PASSWORD",
        "password: SecretStr",
    ] {
        assert_eq!(redact_secrets(text), text);
    }
}
