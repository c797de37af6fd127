// Prompts for an API key if the service requires one.

import { getService } from "../service/api.js";
import { hasKey, setKey, signOut } from "../service/transport.js";
import { createButton, createMutedText, createPageTitle, h, setChildren } from "../ui/dom.js";
import { createForm, createLabelledField } from "../ui/forms.js";
import { renderName } from "../ui/names.js";
import { navigateTo } from "../ui/navigation.js";

/** @type {import("../main.js").CreatePage} */
export async function createKeyPage({ main, signal }) {
  const key = h("input", { type: "password", name: "key", required: true, pattern: "[ -~]+" });
  const errorText = h("p", { class: "flagged-text", role: "alert" },
    hasKey() && "The service no longer accepts your key.");
  setKey("");

  async function submitKey() {
    setKey(key.value.trim());
    if ((await getService(signal)).name !== null) return navigateTo();
    setKey("");
    errorText.textContent = "The service does not know this key.";
    key.select();
  }

  setChildren(main, createForm("card stack narrow", submitKey,
    createPageTitle("Enter your API key"),
    h("p", { class: "muted" },
      "Whoever runs this service can give you one. This tab keeps it until you close the tab."),
    createLabelledField("API key", key),
    errorText,
    h("button", { class: "primary" }, "Continue")));
  key.focus();
  return async () => {};
}

/**
 * Renders the authenticated name for the header.
 * @param {import("../service/types.js").Service} service
 */
export function renderIdentity({ auth, name }) {
  if (auth === "none" || name === null) return [];
  // Reloading also drops the files that the page holds in memory.
  const clearKey = () => {
    signOut();
    location.reload();
  };
  const owner = createMutedText(renderName(name, [], 24));
  return auth === "keys" ? [owner, createButton("Forget key", clearKey)] : [owner];
}
