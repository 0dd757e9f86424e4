using System;
using System.Collections.Generic;
using System.ComponentModel;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Text;
using System.Text.RegularExpressions;
using System.Threading.Tasks;

namespace Mien
{
    /// <summary>A running Mien that sends to a port of this computer, and ends when this process does.</summary>
    public sealed class Child : IDisposable
    {
        static readonly bool OnWindows = Path.DirectorySeparatorChar == '\\';

        readonly Process process;
        readonly string stopFile = Path.Combine(Path.GetTempPath(), $"mien-{Guid.NewGuid():N}.stop");
        volatile string lastWords = "";
        volatile bool silent;

        /// <summary>With no program named: the one that exported this package, or else the PATH's.</summary>
        /// <exception cref="Win32Exception">The program cannot be started.</exception>
        public Child(string program, int port, IEnumerable<string> arguments, string figure = "")
        {
            if (string.IsNullOrEmpty(program)) program = File.Exists(Installed.Program) ? Installed.Program : "mien";
            string parent = Process.GetCurrentProcess().Id.ToString();
            string destination = "mien@127.0.0.1:" + port + (string.IsNullOrEmpty(figure) ? "" : ",figure=" + figure);
            string[] own = { "mirror", "--headless", "--osc", destination, "--parent", parent };
            var start = new ProcessStartInfo(program, string.Join(" ", own.Concat(arguments).Select(Quoted)));
            start.UseShellExecute = false;
            start.CreateNoWindow = true;
            start.RedirectStandardOutput = start.RedirectStandardError = true;
            start.StandardErrorEncoding = Encoding.UTF8;
            start.EnvironmentVariables["PYTHONIOENCODING"] = "utf-8";
            start.EnvironmentVariables["MIEN_STOP_FILE"] = stopFile;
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
        /// <summary>How long it has to finish its files once it is stopped, after which it is killed.</summary>
        public TimeSpan Patience { get; set; } = TimeSpan.FromSeconds(60);

        /// <summary>Ask it to finish its files and end, without waiting.</summary>
        public void Dispose()
        {
            if (process.HasExited) return;
            TimeSpan patience = Patience;
            try
            {
                // Process.Kill would leave it no time, and Windows has no gentler signal.
                File.Create(stopFile).Dispose();
            }
            catch (Exception error) when (error is IOException || error is UnauthorizedAccessException)
            {
                patience = TimeSpan.Zero;
            }
            Task.Delay(patience).ContinueWith(_ =>
            {
                if (!process.HasExited) process.Kill();
                File.Delete(stopFile);
            }, TaskScheduler.Default);
        }

        // Windows and Mono each split the line again, by rules of their own. No shell sees it.
        static string Quoted(string argument) => "\"" + (OnWindows
            ? Regex.Replace(argument, @"(\\*)(""|\z)", found => found.Groups[1].Value + found.Value.Replace("\"", "\\\""))
            : Regex.Replace(argument, @"[""\\]", @"\$0")) + "\"";
    }
}
