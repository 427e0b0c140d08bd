// The parts of the editor that the sidebar borrows: its pages, its picker, its selection and its files.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const vscode = require("vscode");

/** @import { EarlierChat, Request } from "./protocol" */

/** @param {vscode.Webview} webview @param {vscode.Uri} extension @param {string} name */
function showPage(webview, extension, name) {
  const media = vscode.Uri.joinPath(extension, "media");
  const nonce = randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; style-src ${webview.cspSource}; script-src 'nonce-${nonce}'`;
  webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [media] };
  webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <link rel="stylesheet" href="${webview.asWebviewUri(media)}/controls.css">
    <link rel="stylesheet" href="${webview.asWebviewUri(media)}/${name}.css">
    <script type="module" nonce="${nonce}" src="${webview.asWebviewUri(media)}/${name}.js"></script>
    </head><body>${fs.readFileSync(vscode.Uri.joinPath(media, `${name}.html`).fsPath, "utf8")}</body></html>`;
}

/** @param {string} question @param {string} detail @param {string} yes */
async function confirm(question, detail, yes) {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, yes)) === yes;
}

/** @param {EarlierChat[]} chats @param {(id: string) => void} open @param {(id: string) => void} remove */
function pickChat(chats, open, remove) {
  const buttons = [{ iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" }];
  /** @type {vscode.QuickPick<vscode.QuickPickItem & { id: string }>} */
  const picker = vscode.window.createQuickPick();
  picker.placeholder = chats.length ? "Go back to an earlier chat" : "This folder has no earlier chat";
  picker.items = chats.map(({ id, title, provider, changedAt }) => {
    const when = new Date(changedAt).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
    return { id, label: title, description: `${provider} · ${when}`, buttons };
  });
  picker.onDidAccept(() => {
    const [chosen] = picker.selectedItems;
    picker.hide();
    if (chosen) open(chosen.id);
  });
  picker.onDidTriggerItemButton(async ({ item }) => {
    if (await confirm("Delete this chat from the sidebar?", item.label, "Delete")) remove(item.id);
  });
  picker.onDidHide(() => picker.dispose());
  picker.show();
}

/** @returns {Request[]} One for each selection, or else for the cursor's line. */
function quotations() {
  const { document, selections = [] } = vscode.window.activeTextEditor ?? {};
  if (!document) return [];
  return selections.map((chosen) => {
    const { start, end } = chosen.isEmpty ? document.lineAt(chosen.start).range : chosen;
    const text = document.getText(new vscode.Range(start, end));
    const last = end.character || end.line === start.line ? end.line + 1 : end.line;
    const selection = {
      text,
      path: document.fileName,
      language: document.languageId,
      first: start.line + 1,
      last,
    };
    return { type: "quote", selection };
  });
}

/** @param {string} path @param {number} line */
function openFile(path, line) {
  const start = new vscode.Position(Math.max(line - 1, 0), 0);
  const options = { selection: new vscode.Range(start, start) };
  return vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), options);
}

module.exports = { confirm, openFile, pickChat, quotations, showPage };
