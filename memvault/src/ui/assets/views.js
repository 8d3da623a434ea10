// All views, in sidebar order. The shortcut of a view is G, then `key`.

import { createEnrichView } from "./views/enrich.js";
import { createGraphView } from "./views/graph.js";
import { createHistoryView } from "./views/history.js";
import { createHostsView } from "./views/hosts.js";
import { createMemoriesView } from "./views/memories.js";
import { createPromptView } from "./views/prompt.js";
import { createReviewView } from "./views/review.js";
import { createRulesView } from "./views/rules.js";
import { createSyncView } from "./views/sync.js";

/** @type {{name: import("./icons.js").IconName, title: string, key: string, group: string, open: () => View}[]} */
export const VIEWS = [
  { name: "memories", title: "Memories", key: "M", group: "Vault", open: createMemoriesView },
  { name: "rules", title: "Rules", key: "U", group: "Vault", open: createRulesView },
  { name: "review", title: "Review", key: "R", group: "Vault", open: createReviewView },
  { name: "graph", title: "Graph", key: "G", group: "Vault", open: createGraphView },
  { name: "prompt", title: "Try a prompt", key: "P", group: "Agents", open: createPromptView },
  { name: "hosts", title: "Hosts", key: "O", group: "Agents", open: createHostsView },
  { name: "history", title: "History", key: "H", group: "Agents", open: createHistoryView },
  { name: "sync", title: "Sync", key: "S", group: "Upkeep", open: createSyncView },
  { name: "enrich", title: "Enrich", key: "E", group: "Upkeep", open: createEnrichView },
];
