//! Classifies terms by their general frequency.
//!
//! A small vault's statistics are not sufficient: among ten memories, "thanks" is as rare as "Kafka".

use super::bigrams::is_unspaced;

/// How frequent a term is in prompts to a coding agent.
#[derive(Copy, Clone, Debug, PartialEq, Eq)]
pub enum TermFrequencyClass {
    /// A term without a subject: "ok", "again", "fix", "thanks".
    Conversational,
    /// A term that occurs in any project: "function", "user", "rename".
    Common,
    /// Any other term.
    Specific,
}

/// Returns the frequency class of `term`, which must come from [`visit_terms`](super::visit_terms).
pub fn classify_term_frequency(term: &str) -> TermFrequencyClass {
    let is_hiragana = |character| matches!(character, '\u{3041}'..='\u{309f}');
    let is_grammar = term.starts_with(is_unspaced)
        && (term.chars().all(is_hiragana) || term.contains(|character| PARTICLES.contains(character)));
    if is_grammar
        || term.len() == 1 && term != "c" && term != "r"
        || CONVERSATIONAL_TERMS.binary_search(&term).is_ok()
    {
        TermFrequencyClass::Conversational
    } else if term.len() == 2 && term.parse::<u8>().is_ok()
        || term.contains(is_hiragana)
        || COMMON_TERMS.binary_search(&term).is_ok()
    {
        TermFrequencyClass::Common
    } else {
        TermFrequencyClass::Specific
    }
}

/// Particles, pronouns and interjections. A bigram that contains one is seldom a word.
const PARTICLES: &str = "的了吗呢吧啊嗯哦么我你他她它们这那是在和就都也还把被给帮请个怎什哪好願네응";

/// Stems, as [`visit_terms`](super::visit_terms) emits them.
#[rustfmt::skip]
const CONVERSATIONAL_TERMS: &[&str] = &[
    "abov", "actual", "add", "after", "agre", "ah", "ahead", "alreadi", "alright", "altern", "alway",
    "amaz", "anoth", "answer", "anybodi", "anyon", "anyth", "anyway", "appli", "approach", "approv",
    "away", "awesom", "back", "bad", "befor", "begin", "below", "best", "better", "bien", "bit",
    "brief", "briefli", "broke", "broken", "bug", "bye", "call", "cancel", "care", "carri", "certain",
    "chang", "check", "cheer", "choic", "clarifi", "clean", "clear", "code", "come", "commit",
    "complet", "confirm", "confus", "continu", "cool", "correct", "coupl", "cours", "dale", "dank",
    "definit", "detail", "diff", "differ", "discard", "done", "doubt", "down", "earlier", "easi",
    "either", "elabor", "els", "enough", "error", "even", "ever", "everyon", "everyth", "exact",
    "exampl", "excel", "explain", "fail", "failur", "fair", "far", "feel", "few", "fifth", "file",
    "fine", "finish", "first", "fix", "follow", "forget", "forward", "four", "fourth", "free",
    "further", "genau", "get", "give", "go", "goe", "gone", "good", "got", "gracia", "great", "guess",
    "gut", "ha", "haha", "hang", "happen", "happi", "hard", "harder", "hazlo", "hello", "help", "hey",
    "hi", "hm", "hmm", "hmmm", "hold", "honest", "hope", "huh", "idea", "ignor", "implement", "inde",
    "instead", "issu", "ja", "keep", "kind", "know", "last", "later", "latter", "leav", "left", "less",
    "let", "lgtm", "like", "littl", "lol", "long", "longer", "look", "lot", "love", "mach", "machen",
    "made", "make", "mani", "mayb", "mean", "meant", "merci", "merg", "mind", "minut", "mistak",
    "moment", "more", "morn", "most", "move", "much", "nah", "need", "nein", "neither", "never",
    "nevermind", "new", "next", "nice", "nochmal", "non", "none", "nope", "noth", "now", "number",
    "obrigad", "off", "oh", "ok", "okay", "onc", "one", "onli", "oop", "open", "option", "other",
    "otherwis", "oui", "out", "over", "part", "passt", "paus", "perfect", "perhap", "pick", "plan",
    "pleas", "pls", "plz", "point", "possibl", "pr", "pretti", "previous", "probabl", "problem",
    "proceed", "push", "put", "question", "quick", "quit", "rather", "readi", "realli", "rebuild",
    "recommend", "redo", "remain", "repeat", "rephras", "rerun", "rest", "result", "resum", "retri",
    "revert", "right", "run", "said", "same", "say", "scrap", "scratch", "sec", "second", "see", "seem",
    "sens", "ship", "short", "shorter", "show", "si", "sigu", "sim", "simpl", "simpler", "simpli",
    "skip", "somebodi", "someon", "someth", "soon", "sorri", "sound", "start", "step", "still",
    "stimmt", "stop", "stuff", "suggest", "summar", "summari", "summaris", "super", "sure", "take",
    "task", "tell", "test", "thank", "thing", "think", "third", "thought", "three", "thx", "time",
    "tldr", "today", "told", "took", "tri", "two", "ty", "uh", "um", "understand", "undo", "up", "use",
    "vale", "wait", "want", "way", "weiter", "well", "whatev", "whoa", "whole", "work", "wors", "wow",
    "wrong", "wtf", "ya", "yay", "yea", "yeah", "yep", "yes", "yet", "yup", "дава", "дальш", "ещ",
    "ладн", "ок", "отличн", "продолж", "продолжа", "раз", "сдела", "спасиб", "стоп", "хорош", "一下",
    "丈夫", "不对", "不行", "了解", "再试", "可以", "大丈", "提交", "撤销", "明白", "知道", "确认", "等等", "继续", "谢谢", "重试",
    "问题", "감사", "계속", "좋아",
];

#[rustfmt::skip]
const COMMON_TERMS: &[&str] = &[
    "abl", "accept", "across", "act", "action", "affect", "against", "ago", "allow", "almost", "alon",
    "along", "anywher", "app", "appear", "applic", "area", "around", "ask", "avail", "avoid", "base",
    "becom", "behind", "believ", "betwe", "big", "block", "bodi", "bottom", "break", "bring", "build",
    "button", "came", "case", "caus", "class", "click", "close", "comment", "compani", "config",
    "contain", "content", "convert", "copi", "count", "creat", "current", "custom", "data", "day",
    "deal", "debug", "decid", "default", "defin", "delet", "describ", "directori", "doc", "document",
    "drop", "dure", "earli", "edit", "empti", "enabl", "end", "ensur", "entir", "entri", "everi",
    "exist", "expect", "extra", "fact", "fall", "fast", "featur", "fell", "field", "fill", "final",
    "find", "fit", "folder", "form", "found", "full", "function", "general", "generat", "given",
    "group", "half", "handl", "head", "high", "hit", "hour", "howev", "import", "improv", "includ",
    "increas", "info", "inform", "input", "insid", "instal", "item", "job", "kept", "larg", "late",
    "latest", "lead", "least", "length", "level", "librari", "limit", "line", "list", "live", "load",
    "local", "logic", "lose", "lost", "low", "main", "manag", "mark", "match", "matter", "max",
    "maximum", "mention", "messag", "method", "middl", "min", "minimum", "miss", "mode", "modul",
    "month", "name", "near", "night", "normal", "note", "notic", "object", "often", "old", "order",
    "output", "outsid", "own", "page", "pass", "past", "peopl", "per", "person", "piec", "place",
    "plain", "prefer", "print", "privat", "process", "product", "project", "proper", "provid", "public",
    "pull", "rais", "reach", "read", "real", "reason", "receiv", "recent", "refactor", "rememb",
    "remov", "renam", "repli", "repo", "report", "request", "requir", "respons", "return", "review",
    "rule", "save", "screen", "script", "section", "seen", "send", "sent", "servic", "set", "sever",
    "share", "side", "sinc", "singl", "size", "slow", "small", "somewher", "sort", "sourc", "space",
    "special", "split", "stand", "state", "stay", "string", "support", "swap", "switch", "system",
    "tabl", "talk", "team", "term", "text", "though", "through", "tidi", "togeth", "tomorrow", "tool",
    "top", "total", "toward", "true", "turn", "type", "typo", "under", "unless", "until", "updat",
    "upon", "user", "usual", "valu", "variabl", "version", "view", "warn", "watch", "week", "went",
    "whether", "wide", "within", "without", "wonder", "word", "write", "writt", "wrote", "year",
    "yesterday", "一次", "不能", "不要", "代码", "使用", "修改", "修正", "否则", "場合", "如果", "已经", "必要", "必须", "所有",
    "文件", "时候", "没有", "添加", "现在", "用户", "確認", "设置", "追加", "需要", "页面",
];

#[cfg(test)]
mod tests {
    #[test]
    fn lists_are_sorted_for_binary_search() {
        assert!(super::CONVERSATIONAL_TERMS.is_sorted() && super::COMMON_TERMS.is_sorted());
    }
}
