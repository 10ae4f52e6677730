// The MCP SDK's client. Lists a server's tools, makes the calls, and prints the results as JSON.
// usage: node mcp_client.mjs '[{"name": TOOL, "arguments": {}}, ...]' COMMAND [ARG...]
import { createRequire } from 'node:module';

const require = createRequire('/mnt/tools/mcp/');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: 'test', version: '1' });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const tools = (await client.listTools()).tools.map((tool) => tool.name);
const results = [];
for (const call of JSON.parse(calls)) results.push(await client.callTool(call));
await client.close();
console.log(JSON.stringify({ tools, results }));
