using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;

namespace Mien
{
    /// <summary>A running Mien that sends to a port of this computer, and ends when this process does.</summary>
    public sealed class Child : IDisposable
    {
        static readonly bool OnWindows = Path.DirectorySeparatorChar == '\\';

        readonly Process process;
        volatile string lastWords = "";
        volatile bool silent;

        /// <summary>With no program named: the one that exported this package, or else the PATH's.</summary>
        /// <exception cref="System.ComponentModel.Win32Exception">The program cannot be started.</exception>
        public Child(string program, int port, IEnumerable<string> arguments)
        {
            if (string.IsNullOrEmpty(program)) program = File.Exists(Installed.Program) ? Installed.Program : "mien";
            string parent = Process.GetCurrentProcess().Id.ToString();
            string[] own = { "mirror", "--headless", "--osc", "mien@127.0.0.1:" + port, "--parent", parent };
            ProcessStartInfo start = Command(program, own.Concat(arguments));
            start.RedirectStandardOutput = start.RedirectStandardError = true;
            start.StandardErrorEncoding = Encoding.UTF8;
            start.EnvironmentVariables["PYTHONIOENCODING"] = "utf-8";
            process = Process.Start(start);
            process.ErrorDataReceived += (sender, line) =>
            {
                if (line.Data == null) silent = true;
                else lastWords = line.Data;
            };
            process.BeginErrorReadLine();
            // A game has no console for the codes that Mien prints, and a full pipe would stall it.
            process.BeginOutputReadLine();
        }

        public bool HasExited => silent && process.HasExited;
        public int Status => process.ExitCode;
        /// <summary>The last line that it logged, which names the cause of a failure.</summary>
        public string LastWords => lastWords;

        /// <summary>Stop it, without waiting.</summary>
        public void Dispose()
        {
            if (process.HasExited) return;
            if (OnWindows) process.Kill();
            // Process.Kill sends SIGKILL, which would leave Mien no time to finish its files.
            else Process.Start(Command("/bin/sh", new[] { "-c", "kill " + process.Id })).Dispose();
        }

        static ProcessStartInfo Command(string program, IEnumerable<string> arguments) =>
            new ProcessStartInfo(program, string.Join(" ", arguments.Select(Quoted)))
            {
                UseShellExecute = false,
                CreateNoWindow = true,
            };

        // Windows and Mono each split the line again, by rules of their own. No shell sees it.
        static string Quoted(string argument) => "\"" + (OnWindows
            ? Regex.Replace(argument, @"(\\*)(""|\z)", found => found.Groups[1].Value + found.Value.Replace("\"", "\\\""))
            : Regex.Replace(argument, @"[""\\]", @"\$0")) + "\"";
    }
}
