// t3poll's plugin for OpenCode. It tells t3poll which session calls it and which sessions are open here,
// takes wakes for those on a socket that only this user can reach, and runs `t3poll hook`.
import { execFile } from "node:child_process"
import fs from "node:fs"
import net from "node:net"
import os from "node:os"
import path from "node:path"

const HOOK_TIMEOUT = 30_000
const HOOKED_TOOLS = /(create_pull_request|push_files|create_or_update_file)$/

export const T3poll = async ({ client, directory }) => {
  const data = process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local", "share")
  const registry = path.join(data, "opencode", "t3poll")
  fs.mkdirSync(registry, { recursive: true, mode: 0o700 })
  sweep(registry)

  // A socket's path must be short, and mkdtemp's folder is private.
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "t3poll-"))
  const name = path.basename(folder)
  const inbox = process.platform === "win32" ? `\\\\.\\pipe\\${name}` : path.join(folder, "inbox")
  const file = path.join(registry, `${process.pid}-${name}.json`)
  const headless = process.argv[2] === "run"
  const entry = { pid: process.pid, startedAt: Date.now(), inbox, headless, sessions: {} }

  const publish = () => {
    fs.writeFileSync(`${file}.new`, JSON.stringify(entry), { mode: 0o600 })
    fs.renameSync(`${file}.new`, file)
  }

  const take = async (line) => {
    const { session, agent, text } = JSON.parse(line)
    const body = { agent: agent ?? undefined, parts: [{ type: "text", text }] }
    await client.session.promptAsync({ path: { id: session }, body })
  }

  const server = net.createServer((connection) => {
    let line = ""
    connection.setEncoding("utf8")
    connection.on("data", (chunk) => (line += chunk))
    // t3poll looks for the message in the session, and sends it again if it is not there.
    connection.on("end", () => take(line).catch(() => {}))
    connection.on("error", () => {})
  })
  server.on("error", () => {})
  server.listen(inbox, publish).unref()

  let program // The words that start t3poll, unless automatic watching is off.

  // A subagent's session ends with its task. The wake is for the one that started it.
  const rootOf = async (id) => {
    const { data } = await client.session.get({ path: { id } })
    return data?.parentID ? rootOf(data.parentID) : id
  }

  // A shell's result has `output`, and an MCP tool's has `content`.
  const watch = async ({ tool, sessionID, args }, result) => {
    const isError = Boolean(result.isError || result.metadata?.exit)
    const line = await runHook(program, directory, {
      session_id: await rootOf(sessionID),
      cwd: path.resolve(directory, args.workdir ?? "."),
      tool_name: tool,
      tool_input: args,
      tool_response: { content: result.content ?? result.output, isError },
    })
    if (line && result.content) result.content.push({ type: "text", text: line })
    else if (line) result.output += `\n\n${line}`
  }

  return {
    config: async (config) => {
      const { command, enabled, environment } = config.mcp?.t3poll ?? {}
      if (enabled !== false && environment?.T3POLL_AUTO_WATCH !== "off") program = command?.slice(0, -1)
    },
    "tool.execute.after": async (call, result) => {
      const mayPush = call.tool === "bash" && /\b(push|gh)\b/.test(call.args?.command)
      if (program && (mayPush || HOOKED_TOOLS.test(call.tool))) await watch(call, result).catch(() => {})
    },
    event: async ({ event }) => {
      if (event.type !== "session.status") return
      const { sessionID, status } = event.properties
      if (entry.sessions[sessionID] === status.type) return
      entry.sessions[sessionID] = status.type
      publish()
    },
    "tool.execute.before": async (input, output) => {
      if (input.tool === "t3poll_watch") output.args.session = input.sessionID
    },
    "shell.env": async (input, output) => {
      if (input.sessionID) output.env.T3POLL_OPENCODE_SESSION = input.sessionID
    },
    dispose: async () => {
      server.close()
      fs.rmSync(file, { force: true })
      fs.rmSync(folder, { recursive: true, force: true })
    },
  }
}

// Resolves to what the model should be told, if anything.
async function runHook([program, ...words], cwd, event) {
  const printed = await new Promise((resolve) => {
    const options = { cwd, timeout: HOOK_TIMEOUT, windowsHide: true }
    const child = execFile(program, [...words, "hook", "opencode"], options, (_, stdout) => resolve(stdout))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })
  return printed && JSON.parse(printed).hookSpecificOutput.additionalContext
}

// A process that was killed leaves its entry and its socket behind.
function sweep(registry) {
  for (const name of fs.readdirSync(registry)) {
    try {
      process.kill(Number.parseInt(name, 10), 0)
    } catch (error) {
      if (error.code !== "ESRCH") continue
      fs.rmSync(path.join(registry, name), { force: true })
      const folder = name.match(/t3poll-\w+/)?.[0]
      if (folder) fs.rmSync(path.join(os.tmpdir(), folder), { recursive: true, force: true })
    }
  }
}
