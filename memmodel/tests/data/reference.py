"""Writes reference.json: token ids from the reference tokenizer and float BERT embeddings, for invented texts.

Usage: python reference.py DEFAULT_MODEL_DIRECTORY MULTILINGUAL_MODEL_DIRECTORY > reference.json
Requires numpy and tokenizers. The directories contain the models' published files.
"""

import json
import math
import sys
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

EMBEDDED_TEXTS = [
    "yes",
    "thanks",
    "Which port does the staging server listen on?",
    "We moved billing from MySQL to Postgres 16 because the nightly export kept locking the invoices table.",
    "fn parse_header(buf: &[u8]) -> Result<Header, io::Error> { todo!() } // see src/net/frame.rs:42",
    "Le déploiement échoue quand la clé d'API a expiré.",
    "数据库迁移必须在周五之前完成。",
    "Run the linter before each commit, then wait for the slow integration suite to finish. " * 12,
]
TOKENIZER_ONLY_TEXTS = [
    "",
    " \t\r\n ",
    "Ångström naïve façade Straße İSTANBUL ΟΔΟΣ e\u0301 a\u0323\u0308 \u0301alone",
    "デプロイは金曜日に行いません。ｶﾞｷﾞ ＡＢＣ１２３ 배포는 금요일에 하지 않습니다",
    "Сервер перезапускается ночью. الخادم يعمل ليلا सर्वर रात में चलता है เซิร์ฟเวอร์ทำงาน",
    "ship it 🚀🚀 👩‍👩‍👧 🇳🇴 ❤️ 🫠🫠x ✓",
    "nul\0 bell\a esc\x1b[31m del\x7f nel\x85 vt\x0bff\x0c zero\u200bwidth soft\u00adhyphen \ufeff\ufffd\ue000 \u202eright",
    "no\u00a0break wide\u3000space line\u2028end ﬁle ½ x² ™ … “quoted” – —",
    "C++17 foo_bar::baz() --dry-run=true https://example.test/a?b=1&c=%20 v1.2.3-rc.4 $HOME `ls` ##ing",
    "[CLS] a[SEP]b [sep] [MASK] [UNK] [PAD <s> c</s>d <mask> <unk> ▁▁e▁ ▁",
    "a" * 100 + " " + "b" * 101 + " tail",
    "𠀀𫠠𫤠 豈 ᚠᚢᚦ 𒀀𒀀 x𒀀y",
    "汉" * 200,
]


def load_weights(path):
    raw = np.memmap(path, mode="r")
    header_size = int(raw[:8].view("<u8")[0])
    body = raw[8 + header_size :]
    return {
        name: body[slice(*tensor["data_offsets"])].view("<f4").reshape(tensor["shape"])
        for name, tensor in json.loads(bytes(raw[8 : 8 + header_size])).items()
        if tensor.get("dtype") == "F32"
    }


def compute_embedding(weights, config, ids):
    def apply_linear(x, name):
        return x @ weights[name + ".weight"].T + weights[name + ".bias"]

    def apply_layer_norm(x, name):
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + config["layer_norm_eps"])
        return x * weights[name + ".LayerNorm.weight"] + weights[name + ".LayerNorm.bias"]

    def get_embedding_table(name):
        return weights[f"embeddings.{name}_embeddings.weight"]

    x = apply_layer_norm(
        get_embedding_table("word")[ids]
        + get_embedding_table("position")[: len(ids)]
        + get_embedding_table("token_type")[0],
        "embeddings",
    )
    for index in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{index}."
        q, k, v = (
            apply_linear(x, layer + "attention.self." + name)
            .reshape(len(ids), config["num_attention_heads"], -1)
            .swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        scores = q @ k.swapaxes(1, 2) / math.sqrt(q.shape[-1])
        attention_weights = np.exp(scores - scores.max(-1, keepdims=True))
        attention_output = (
            (attention_weights / attention_weights.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(x.shape)
        )
        x = apply_layer_norm(
            x + apply_linear(attention_output, layer + "attention.output.dense"), layer + "attention.output"
        )
        inner = apply_linear(x, layer + "intermediate.dense")
        inner = inner * (1 + np.vectorize(math.erf)(inner / math.sqrt(2))) / 2
        x = apply_layer_norm(x + apply_linear(inner, layer + "output.dense"), layer + "output")
    return x.mean(0) / np.linalg.norm(x.mean(0))


def generate_cases(model_directory):
    tokenizer = Tokenizer.from_file(model_directory + "/tokenizer.json")
    tokenizer.no_padding()
    tokenizer.enable_truncation(128)
    weights, config = (
        load_weights(model_directory + "/model.safetensors"),
        json.loads(Path(model_directory, "config.json").read_text()),
    )
    for text in EMBEDDED_TEXTS + TOKENIZER_ONLY_TEXTS:
        case = {"text": text, "tokens": tokenizer.encode(text).ids}
        if text in EMBEDDED_TEXTS:
            case["vector"] = [round(float(value), 4) for value in compute_embedding(weights, config, case["tokens"])]
        yield json.dumps(case, separators=(",", ":"))


if __name__ == "__main__":
    default, multilingual = (",\n".join(generate_cases(model_directory)) for model_directory in sys.argv[1:])
    print(f'{{"default":[\n{default}\n],"multilingual":[\n{multilingual}\n]}}')
