//! Word lists for statement comparison.

use super::claim::Role;
use super::lexicon::FunctionWord;

/// Phrases are joined with `+`. Apostrophes are left out.
#[rustfmt::skip]
pub(super) const FUNCTION_WORDS: &[(FunctionWord, &str)] = &[
    (FunctionWord::Filler, "always please now currently also just still really very actually simply here there anything \
        ever again both that which correction update+: turn+on note remember make+sure ensure be+sure going+forward \
        from+now+on by+default in+this+repo in+this+repository in+this+project this+repo this+repository this+project \
        exactly these+days immer siempre toujours всегда теперь ne 的 了 请 现在 已 已经 都"),
    (FunctionWord::Particle, "up out down"),
    (FunctionWord::Definite, "the our"),
    (FunctionWord::Article, "a an this these those my your its their every each per all any \
        der die das den dem ein eine el la los las un una le les"),
    (FunctionWord::Speaker, "we i you weve wir мы 我们"),
    (FunctionWord::Pronoun, "it they them"),
    (FunctionWord::Be, "is are be being = : get gets ist sind es son est sont 是 为 は が"),
    (FunctionWord::Modal, "must should shall will do does did has have had has+to have+to muss debe doit \
        必须 应该 要 会"),
    (FunctionWord::Not, "not never no dont doesnt didnt isnt arent wasnt werent cant cannot wont mustnt shouldnt hasnt \
        havent avoid avoids turn+off nobody nothing none neither may+not nicht kein keine nie niemals nunca pas jamais não \
        не нельзя никогда 不 不要 不能 不得 没有 禁止 勿 无法 ない ません"),
    (FunctionWord::NoLonger, "no+longer anymore any+more any+longer stopped+using stop+using nicht+mehr ya+no больше+не 不再"),
    (FunctionWord::InsteadOf, "instead+of rather+than in+place+of statt anstatt вместо 而不是 而非"),
    (FunctionWord::InsteadOfThat, "ではなく"),
    (FunctionWord::Changed, "moved migrated switched changed upgraded downgraded bumped raised lowered increased \
        reduced decreased went 改为 改成 迁移到"),
    (FunctionWord::Replaced, "replaced replaces renamed supersedes superseded"),
    (FunctionWord::Link(Role::Location), "in on at inside within across auf im en sur на в 在"),
    (FunctionWord::Link(Role::With), "with using via through mit con avec"),
    (FunctionWord::Link(Role::Of), "of"),
    (FunctionWord::Link(Role::For), "for during für para pour для"),
    (FunctionWord::Link(Role::As), "as"),
    (FunctionWord::Link(Role::By), "by"),
    (FunctionWord::Link(Role::From), "from von desde из 从"),
    (FunctionWord::Link(Role::To), "to into onto nach 到"),
    (FunctionWord::Link(Role::Later), "before prior+to ahead+of until vor antes avant перед"),
    (FunctionWord::Link(Role::Earlier), "after following después après после"),
    (FunctionWord::Link(Role::Rejected), "over than without ohne sin sans без"),
    (FunctionWord::And, "and & und y et и 和"),
    (FunctionWord::Then, "then followed+by 再 然后"),
    (FunctionWord::Condition, "if when whenever unless while except where wenn si если 如果"),
    (FunctionWord::Hedge, "may might could would can maybe perhaps probably sometimes usually often rarely only some or \
        consider considered considering tried try plan planned proposed suggested temporarily someday today for+now not+all not+always not+every dont+have+to"),
    (FunctionWord::Was, "was were been"),
    (FunctionWord::Question, "? ？"),
    (FunctionWord::Because, "because since so otherwise due+to weil porque 因为 否则"),
    (FunctionWord::But, "but however although whereas ; ； aber pero 但是"),
];

/// Verbs that only link a subject to its value, and are therefore interchangeable.
pub(super) const LIGHT_VERBS: &str =
    "use run keep go set happen done make write found configured defined take occur 运行";
/// Nouns that only name the type of an adjacent value.
pub(super) const PROPERTY_NOUNS: &str = "port version branch directory folder dir region environment env bucket channel team cluster \
    format time file value number path url 端口 ポート";
/// Verbs that can have several objects at once, so that a different object is not a conflict.
pub(super) const MULTI_VALUED_VERBS: &str = "support call import depend need require include contain pass break crash stable read send \
    expose accept handle cover test check install add remove edit see review mock log emit validate block allow enable";
/// Verbs that have only one subject, so that a different subject is a conflict.
pub(super) const EXCLUSIVE_VERBS: &str = "own maintain lead manage approve";
pub(super) const OTHER_VERBS: &str = "deploy build built commit merge push pull pin prefer choose expire retry return start stop \
    restart publish release ship cache sign encrypt limit wrap extend override trigger forward replicate copy sync \
    inherit rebase squash rotate generate load render convert compile target point default poll notify feed \
    invoke consume produce indent format schedule delete create open close wait throw map precede mirror proxy \
    authenticate query embed subscribe lock round sort mount allocate last belong come process update";

/// Sets of synonyms. The words after `/` are their antonyms.
#[rustfmt::skip]
pub(super) const SYNONYM_SETS: &[&str] = &[
    "enable activate / disable deactivate off", "allow permit permitted / forbid forbidden ban prohibit disallow deny",
    "require need mandatory necessary compulsory / optional", "include / exclude omit", "accept / reject refuse",
    "check / ignore skip", "safe / dangerous", "valid / invalid", "compatible / incompatible", "mutable / immutable", "secure / insecure",
    "sensitive / insensitive", "synchronous synchronously / asynchronous asynchronously async", "public / private",
    "pass succeed work / fail broken", "true / false", "add / remove delete", "increase / decrease", "show visible / hide hidden",
    "above / below under", "ascending / descending", "writable / read-only readonly", "stateful / stateless", "fast / slow", "short / long",
    "automatically automatic / manually manual hand", "stable reliable / flaky", "eager eagerly / lazy lazily",
    "present / absent missing", "possible / impossible", "like love / dislike hate", "启用 开启 / 禁用 关闭", "有効 / 無効",
    "keep kept store live located put sit stay hold held", "run ran listen serve hosted", "write written", "make made",
    "use 使用 用", "edit modify", "choose chose chosen pick", "repository repo", "database db", "configuration config", "build built",
    "send sent", "limit cap", "maximum max most", "minimum least", "expire timeout ttl expiry", "retry attempt",
    "own owner", "maintain maintainer", "deploy deployment", "documentation docs", "application app", "start startup boot",
    "production prod", "development dev", "postgres postgresql", "kubernetes k8s", "javascript js", "typescript ts",
    "authentication auth", "dependency deps", "call invoke", "retain retention", "indent indentation", "migration migrate",
    "millisecond ms", "second sec s 秒", "minute min 分钟 分", "hour hr h hourly 小时 時間", "day d daily 天", "night nightly",
    "week weekly", "month monthly", "year yearly annually", "percent %", "mb megabyte", "gb gigabyte", "kb kilobyte",
    "1 one once 一", "2 two twice 二 两", "3 three 三", "4 four 四", "5 five 五", "6 six 六", "7 seven 七", "8 eight 八",
    "9 nine 九", "10 ten 十", "12 twelve", "15 fifteen", "20 twenty", "30 thirty", "60 sixty", "90 ninety", "0 zero",
];

/// Sets of mutually exclusive values. Units, deployment stages and operating systems must come first.
#[rustfmt::skip]
pub(super) const FAMILIES: &[&str] = &[
    "millisecond second minute hour day night week month year percent byte kb mb gb tb kib mib gib ki mi gi px rem am pm",
    "production staging development qa sandbox preview canary", "linux windows macos ubuntu debian alpine", "main master trunk develop",
    "monday tuesday wednesday thursday friday saturday sunday", "tab space", "npm pnpm yarn bun", "pip poetry uv conda pipenv",
    "postgres mysql sqlite mariadb mongodb dynamodb redis memcached cassandra", "json yaml toml xml csv protobuf parquet",
    "jest vitest mocha pytest unittest", "webpack vite esbuild rollup parcel",
    "rust python java kotlin typescript javascript ruby", "black ruff prettier biome", "gzip zstd brotli lz4",
    "debug info warn trace", "single double", "dark light", "red green blue yellow orange purple", "squash rebase",
    "bcrypt scrypt argon2 argon2id", "http https grpc", "tcp udp", "bash zsh fish", "vim neovim emacs", "nginx caddy apache",
    "lowercase uppercase", "maven gradle bazel cmake", "utc local", "left right", "cent dollar euro",
];

/// Nouns after which a number is a name, as in "issue 12".
pub(super) const NUMBERED_NOUNS: &str = "issue ticket pr step phase shard error code status migration rfc adr bug tier room sprint runner rule item option example task";

/// Labels that say nothing about the subject of what they introduce.
pub(super) const GENERIC_LABELS: &str = "note important update correction reminder fyi warning tip rule fact decision \
    preference procedure gotcha rejected constraint change changed";

/// Singular nouns that head a list.
pub(super) const COLLECTIVE_NOUNS: &str = "stack tooling infrastructure list checklist structure layout overview todo usage \
    setup testing example";

/// Hedges that restrict a claim to one case.
pub(super) const LIMITERS: &str = "only except unless temporarily";

/// Adverbs that say where a claim applies.
pub(super) const SCOPE_ADVERBS: &str =
    "locally remotely internally externally offline upstream downstream elsewhere";
