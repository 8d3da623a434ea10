// Settings are stored in the extension's IndexedDB, which content scripts cannot open, unlike
// `chrome.storage`.

const STORE = "settings";

/** Only Chromium reports whether the button is obscured, which the clickjacking check needs. */
export const SUPPORTS_BUTTON = location.protocol === "chrome-extension:";

/** @type {Settings} */
const DEFAULTS = {
  personal: true,
  project: null,
  savesToProject: false,
  rules: true,
  withoutButton: [],
  captured: [],
};

/**
 * @template T
 * @param {IDBRequest<T>} request
 * @returns {Promise<T>}
 */
function awaitRequest(request) {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

const openRequest = indexedDB.open("memvault");
openRequest.onupgradeneeded = () => openRequest.result.createObjectStore(STORE);
const database = awaitRequest(openRequest);

/** @returns {Promise<Settings>} */
export async function loadSettings() {
  return {
    ...DEFAULTS,
    ...(await awaitRequest((await database).transaction(STORE).objectStore(STORE).get(STORE))),
  };
}

/** @param {Settings} settings */
export async function saveSettings(settings) {
  const transaction = (await database).transaction(STORE, "readwrite");
  const request = transaction.objectStore(STORE).put(settings, STORE);
  // A popup can be closed before the transaction would commit by itself.
  transaction.commit();
  await awaitRequest(request);
}
