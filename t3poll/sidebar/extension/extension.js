// Joins the two pages to the t3poll process, and adds what only the editor can do.

const vscode = require("vscode");
const { start } = require("./backend");
const { confirm, openFile, pickChat, quotations, showPage } = require("./editor");

/** @import { PageRequest, Reply, Request, State } from "./protocol" */

/**
 * Never the value in force, which a workspace could have a say in.
 * @param {string} name
 */
function userSetting(name) {
  return vscode.workspace.getConfiguration("t3poll").inspect(name)?.globalValue;
}

function editorSettings() {
  const names = ["defaultProvider", "autoApprove", "providers"];
  return Object.fromEntries(names.map((name) => [name, userSetting(name)]));
}

/** @param {vscode.ExtensionContext} context */
function activate(context) {
  const output = vscode.window.createOutputChannel("t3poll");
  // A page can have a badge only once it has been opened, so a view that never shows carries it.
  const treeDataProvider = { getChildren: () => [], getTreeItem: () => ({}) };
  const badge = vscode.window.createTreeView("t3poll.badge", { treeDataProvider });
  /** @type {ReturnType<typeof start> | undefined} */ let backend;
  /** @type {vscode.WebviewView | undefined} */ let chat;
  /** @type {vscode.WebviewPanel | undefined} */ let settings;
  /** @type {Reply | undefined} Why there is no chat, for a page that opens later. */ let outage;
  /** @type {State | undefined} */ let state;
  let settingsFile = "";

  /** @param {Reply} reply */
  function onReply(reply) {
    switch (reply.type) {
      case "log":
        return output.appendLine(reply.text);
      case "badge":
        badge.badge = reply.value ? reply : undefined;
        return;
      case "alert":
        return vscode.window
          .showInformationMessage(reply.text, "Show")
          .then((chosen) => chosen && (reply.about === "chat" ? showChat() : openSettings()));
      case "open-file":
        return openFile(reply.path, reply.line);
      case "chats":
        return pickChat(
          reply.chats,
          (id) => leaveFor({ type: "open-chat", id }),
          (id) => [onRequest({ type: "delete-chat", id }), onRequest({ type: "list-chats" })],
        );
      case "settings":
        settingsFile = reply.path;
        break;
      case "state":
        state = reply;
        context.workspaceState.update("watching", state.watches.length > 0 || state.working);
        break;
      case "offline":
      case "down":
        [outage, state, badge.badge] = [reply, undefined, undefined];
        if (reply.type === "down") backend = undefined;
    }
    if (["settings", "saved", "down"].includes(reply.type)) settings?.webview.postMessage(reply);
    chat?.webview.postMessage(reply);
  }

  function connect(takeOver = false) {
    backend?.close();
    outage = undefined;
    const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
    const chosen = String(userSetting("path") ?? "").trim();
    try {
      backend = start({ chosen, folders, cwd: context.globalStorageUri.fsPath }, onReply);
    } catch (error) {
      return onReply({ type: "down", text: /** @type {Error} */ (error).message });
    }
    const { version } = context.extension.packageJSON;
    tellSight();
    backend.send({ type: "hello", folder: folders[0], editor: editorSettings(), version, takeOver });
    backend.send({ type: "show-settings" });
  }

  function tellSight() {
    backend?.send({ type: "sight", isInSight: Boolean(chat?.visible) });
  }

  /** @param {PageRequest} request */
  function onRequest(request) {
    switch (request.type) {
      case "reconnect":
        return connect(true);
      case "show-output":
        return output.show();
      case "open-settings":
        return openSettings();
      case "open-settings-file":
        return openFile(settingsFile, 1);
      case "open-editor-settings":
        return vscode.commands.executeCommand("workbench.action.openSettings", "@ext:t3poll.t3poll");
      default:
        if (outage) onReply(outage);
        else if (!backend) connect();
        backend?.send(request);
    }
  }

  function openSettings() {
    if (settings) return settings.reveal();
    settings = vscode.window.createWebviewPanel("t3poll.settings", "t3poll Settings", vscode.ViewColumn.One, {
      retainContextWhenHidden: true,
    });
    settings.onDidDispose(() => {
      settings = undefined;
      backend?.send({ type: "close-settings" });
    });
    settings.webview.onDidReceiveMessage(onRequest);
    showPage(settings.webview, context.extensionUri, "settings");
  }

  /** @param {Request[]} requests */
  async function showChat(...requests) {
    await vscode.commands.executeCommand("t3poll.chat.focus");
    onReply({ type: "focus" });
    requests.forEach(onRequest);
  }

  /** @param {Request} request */
  async function leaveFor(request) {
    const kept = "The conversation is kept under Earlier Chats.";
    if (!state?.leaving || (await confirm(state.leaving, kept, "Leave"))) await showChat(request);
  }

  const commands = {
    newChat: () => leaveFor({ type: "new" }),
    earlierChats: () => onRequest({ type: "list-chats" }),
    addSelection: () => showChat(...quotations()),
    stop: () => showChat({ type: "stop" }),
    watch: () => showChat({ type: "watch" }),
    unwatch: () => Promise.all((state?.watches ?? []).map(({ id }) => showChat({ type: "unwatch", id }))),
    settings: openSettings,
    output: () => output.show(),
  };
  /** @type {vscode.WebviewViewProvider} */
  const provider = {
    resolveWebviewView(view) {
      chat = view;
      view.onDidChangeVisibility(tellSight);
      view.onDidDispose(() => {
        chat = undefined;
        tellSight();
      });
      tellSight();
      view.webview.onDidReceiveMessage(onRequest);
      showPage(view.webview, context.extensionUri, "chat");
    },
  };
  context.subscriptions.push(
    output,
    badge,
    { dispose: () => backend?.close() },
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`t3poll.${name}`, run)),
    vscode.window.registerWebviewViewProvider("t3poll.chat", provider, {
      webviewOptions: { retainContextWhenHidden: true },
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("t3poll.path") && (backend || outage)) connect();
      else if (change.affectsConfiguration("t3poll"))
        backend?.send({ type: "editor", editor: editorSettings() });
    }),
  );
  // Wakes and a waiting turn need t3poll even if the view stays shut. Otherwise it starts when it is wanted.
  if (context.workspaceState.get("watching")) connect();
}

module.exports = { activate };
