// For the type checker only; this file is not served.

type Child = Node | string | number | false | null | undefined | Child[];
type Props = Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>;

// API response types.

interface Rule { priority: number; audience: string[] }

interface MemoryLocation {
  id: string;
  kind: string;
  status: "active" | "superseded" | "quarantined" | "deleted";
  space: string;
  group?: string | null;
  local: boolean;
  rule: Rule | null;
  time: string;
}

interface MemorySummary extends MemoryLocation {
  headline: string;
  tags: string[];
  host: string | null;
  in_conflict: boolean;
  waiting: boolean;
  stale: boolean;
  why?: { words: string[]; cosine: number | null; weak: boolean; rival: boolean };
}

interface Memory extends MemoryLocation {
  key: string | null;
  text: string;
  summary: string | null;
  tags: string[];
  files: string[];
  block: string | null;
  version: string;
  changed: string;
  provenance: Partial<Record<"author" | "host" | "session" | "turn" | "commit" | "branch" | "source", string>>;
  replaces?: string[];
  reason?: string;
  threat?: string;
  conflicts?: { id: string; newer: boolean; difference: "value" | "negation" | "roles" }[];
  waiting?: { edit: { text: string | null }; with_text?: boolean };
  drift?: { changed: string[]; gone: string[]; branch: string | null };
}

interface MemoryDetail {
  memory: Memory;
  threat: string | null;
  origin: Memory["provenance"];
  versions: Memory[];
  version_count: number;
  successors: MemorySummary[];
  predecessors: MemorySummary[];
  conflicts: MemorySummary[];
  restates: MemorySummary[];
}

interface Overview {
  project: string | null;
  name: string | null;
  projects: { id: string; name: string; dir: string }[];
  groups: string[];
  hosts: string[];
  kinds: string[];
  counts: Record<"project" | "personal" | "unfiled" | "rules" | "review", number>;
  no_model: string | null;
}

interface WriteResult { card?: MemorySummary; outcome?: string; redacted?: boolean; undo?: number | null }

interface ReviewItem {
  concern: "quarantine" | "rule" | "conflict" | "personal" | "stale";
  memory: Memory;
  others: Memory[];
  seen: string;
  threat: string | null;
  asked: string | null;
}

interface Graph {
  memories: MemorySummary[];
  links: { from: string; to: string; link: string }[];
  hubs: { link: "tag" | "file"; name: string; members: string[] }[];
}

interface HostSummary {
  host: string;
  name: string;
  grade: "absent" | "configured" | "fired" | "delivered";
  turns: number;
  read: number;
  delivered: number;
  tokens: number;
  verbs: Record<string, number>;
  hook_ms: { median: number } | null;
  last_seen: string | null;
  problems: string[];
  notes: string[];
  days: [given: number, silent: number][];
}

interface Origin { id: string; host?: string | null; source?: string | null }
interface Session extends Origin { started: string; ended: string; turns: number; opening: string; withdrawn: boolean }
interface Turn extends Origin { speaker: string; time: string }

interface SyncDirection {
  total: number;
  changes: { action: string; author: string | null; text: string | null; rule: boolean }[];
  problems: string[];
  excluded: number;
}

interface HeadlessClient { host: string; name: string; program: string; args: string[] }
interface EnrichmentPlan { agent: HeadlessClient; memories: number; notice: string; prompts: string[]; ticket: number }

interface ApiResponses {
  overview: Overview;
  search: { results: MemorySummary[]; more: boolean; searched: string };
  rules: { results: MemorySummary[] };
  memory: MemoryDetail;
  readers: { total: number; readers: { host: string; time: string; door: string; delivery: string; state: string }[] };
  context: { text: string; given: MemorySummary[]; held_back: MemorySummary[]; rules_left_out: number };
  graph: Graph;
  add: WriteResult;
  edit: WriteResult;
  move: WriteResult;
  delete: WriteResult;
  restore: WriteResult;
  decide: WriteResult;
  undo: object;
  review: { requests: { id: string; group: string; who: string }[]; reviews: ReviewItem[]; total: number };
  hosts: { hosts: HostSummary[] };
  sessions: { sessions: Session[]; more: boolean };
  turns: { results: (Turn & { snippet: string; weak: boolean; words: string[] })[] };
  passage: { session: Session; turns: (Turn & { text: string })[]; previous: string | null; next: string | null };
  sync: { state: "no project" | "off" | "offered" | "large"; dir?: string } | { state: "on"; dir: string; incoming: SyncDirection; outgoing: SyncDirection };
  pending: { agents: HeadlessClient[]; counts: Record<string, number>; total: number; pending: { card: MemorySummary; needs: string[] }[] };
  plan: EnrichmentPlan;
  enrich: { written: MemorySummary[]; skipped: [id: string, reason: string][]; failure: string | null };
}

/** `load` is called when the view is mounted, and when the route or the vault changes. */
interface View { element: HTMLElement; load(): unknown }
