// The overview of the selected project, and the destinations available for a memory.

import { callApi } from "./api.js";

/** @type {Overview} */
export let overview;

export async function refreshOverview() {
  overview = await callApi("overview");
}

/** @returns {[value: string, label: string][]} */
export function listDestinations() {
  /** @type {[string, string][]} */
  const projectDestinations = overview.name
    ? [
        ["project", "This project"],
        ["local", "This project, never shared"],
      ]
    : [];
  /** @type {[string, string][]} */
  const groups = overview.groups.map((name) => [`group:${name}`, `Group ${name}`]);
  return [
    ...projectDestinations,
    ["personal", "Personal, in every project"],
    ...groups,
    ["unfiled", "Unfiled, in no project"],
  ];
}

/** @param {MemoryLocation} memory */
export function getDestination({ space, group, local }) {
  if (group) return `group:${group}`;
  return local ? "local" : space;
}
