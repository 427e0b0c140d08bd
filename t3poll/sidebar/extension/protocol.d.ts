/** What the pages and the extension send to `t3poll sidebar serve`. */
export type Request =
  | { type: "hello"; folder?: string; editor: object; version: string; takeOver: boolean }
  | { type: "editor"; editor: object }
  | { type: "sight"; isInSight: boolean }
  | { type: "show-chat" | "stop" | "new" | "list-chats" | "close-settings" }
  | { type: "ask" | "draft"; text: string }
  | {
      type: "quote";
      selection: { text: string; path: string; language: string; first: number; last: number };
    }
  | { type: "answer"; id: string; answer: string }
  | { type: "pick"; provider: string }
  | { type: "watch"; pull?: string }
  | { type: "unwatch" | "wake" | "open-chat" | "delete-chat"; id: string }
  | { type: "open-file"; file: string }
  | { type: "show-settings"; isNew?: boolean }
  | { type: "typing" | "save"; key: string; value: string | boolean };

/** What a page sends: a request to pass on, or a job for the extension itself. */
export type PageRequest =
  | Request
  | { type: "reconnect" | "open-settings" | "open-settings-file" | "open-editor-settings" | "show-output" };

export type Reply =
  | { type: "rows"; rows: Row[]; reset: boolean }
  | State
  | { type: "draft"; text: string | null; replaces?: boolean }
  | { type: "notice"; text: string; offer: "settings" | "pull" | null }
  | { type: "accepted" | "log"; text: string }
  | Settings
  | { type: "saved"; key: string; value?: string | boolean; error?: string }
  | { type: "chats"; chats: EarlierChat[] }
  | { type: "badge"; value: number; tooltip: string }
  /** The editor makes links of Markdown in `text`, so it holds none. */
  | { type: "alert"; text: string; about: "chat" | "settings" }
  | { type: "open-file"; path: string; line: number }
  /** This window has no chat. `down` is the extension's own: there is no t3poll process either. */
  | { type: "offline" | "down"; text: string }
  | { type: "focus" };

export interface State {
  type: "state";
  provider: string | null;
  providers: { name: string; title: string; state: "ready" | "missing" | "disabled" }[];
  begun: boolean;
  working: boolean;
  card: Card | null;
  registering: boolean;
  coversBranch: boolean;
  footer: string;
  problem: string | null;
  watches: Watch[];
  leaving: string | null;
}

export interface Watch {
  id: string;
  url: string;
  label: string;
  title: string | null;
  detail: string | null;
  need: { reason: string; command: string } | null;
  canWake: boolean;
}

/** Here and in a row, only the fields with "html" in their name are markup, and Python has made them safe. */
export interface Card {
  id: string;
  title: string;
  facts: string;
  why: string;
  html: string;
  choices: { answer: string; label: string; hint: string }[];
}

/** A row replaces the earlier one with its id. */
export type Row = ProseRow | ToolRow;

export interface ProseRow {
  id: number;
  kind: "user" | "wake" | "text" | "reasoning" | "note" | "error";
  html: string;
  pull?: string;
}

export interface ToolRow {
  id: number;
  kind: "tool";
  name: string;
  detail: string;
  detailHtml: string;
  status: string;
  why: string;
  isEdit: boolean;
  inputHtml: string;
  output: string;
}

export interface EarlierChat {
  id: string;
  title: string;
  provider: string;
  changedAt: string;
}

export interface Settings {
  type: "settings";
  path: string;
  sections: Section[];
  refused: Record<string, string | boolean>;
  problem: string | null;
}

export interface Section {
  title: string;
  status: string;
  fields: Field[];
}

export interface Field {
  key: string;
  label: string;
  about: string;
  control: "switch" | "line" | "lines";
  choices: string[] | null;
  value: string | boolean;
  locked: boolean;
}
