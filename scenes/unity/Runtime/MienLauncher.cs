using System;
using System.ComponentModel;
using System.Linq;
using UnityEngine;
using UnityEngine.Events;

namespace Mien
{
    /// <summary>Starts Mien with the game and stops it again. If the game crashes, Mien stops by itself.</summary>
    [AddComponentMenu("Mien/Mien Launcher"), RequireComponent(typeof(MienReceiver))]
    public sealed class MienLauncher : MonoBehaviour
    {
        // Seconds. It is long enough to hear a Mien that is already sending.
        const double ListenFirst = 0.5;

        [Tooltip("Start Mien when this is enabled, unless one is sending to the receiver already.")]
        public bool autostart = true;
        [Tooltip("The path of mien. If empty: the one that exported this package, or else the PATH's.")]
        public string program = "";
        [Tooltip("Follow hands and arms too.")]
        public bool hands;
        [Tooltip("Listen to a microphone, so that the lips follow the voice.")]
        public bool microphone;
        [Tooltip("Its name. If empty, the system's choice.")]
        public string microphoneName = "";
        [Tooltip("Whose build the arms are solved for: walter, maxine, or the path of a VRM or glTF file. If empty, an average adult's.")]
        public string figure = "";
        [Tooltip("More for mien mirror, one argument an item and with no quotes, such as a source.")]
        public string[] arguments = { };
        [Tooltip("Seconds that a stopped Mien has to finish its files, after which it is killed.")]
        public float patience = 60;
        [Tooltip("Mien has ended without being told to: its status, which is 0 at the end of a video, and the cause.")]
        public UnityEvent<int, string> exited = new UnityEvent<int, string>();

        MienReceiver receiver;
        Child child;
        double startAt;

        public bool Running => child != null;

        /// <summary>Start Mien, unless this component has one running.</summary>
        public void StartMien()
        {
            startAt = double.PositiveInfinity;
            if (Running) return;
            var words = hands ? arguments.Prepend("--hands") : arguments;
            // Last, or it would take a source among the arguments for its name.
            if (microphone) words = words.Append(microphoneName == "" ? "--microphone" : "--microphone=" + microphoneName);
            try
            {
                child = new Child(program, GetComponent<MienReceiver>().port, words, figure);
                // Task.Delay takes no negative time, and no more than 24 days.
                child.Patience = TimeSpan.FromSeconds(Math.Max(0, Math.Min(patience, 86400)));
            }
            catch (Win32Exception error)
            {
                Report(-1, $"mien: cannot be started; set the launcher's Program ({error.Message})");
            }
        }

        /// <summary>Ask Mien to finish its files and end. This does not wait for it.</summary>
        public void StopMien()
        {
            startAt = double.PositiveInfinity;
            child?.Dispose();
            child = null;
        }

        void OnEnable()
        {
            receiver = GetComponent<MienReceiver>();
            startAt = autostart ? Time.unscaledTimeAsDouble + ListenFirst : double.PositiveInfinity;
        }

        // This also runs when play mode ends, while the editor's process goes on.
        void OnDisable() => StopMien();

        void Update()
        {
            if (Time.unscaledTimeAsDouble >= startAt && receiver.Listening && !receiver.Live) StartMien();
            else if (Running && child.HasExited)
            {
                Child ended = child;
                child = null;
                Report(ended.Status, ended.LastWords);
            }
        }

        void Report(int status, string cause)
        {
            if (status != 0) Debug.LogWarning(cause, this);
            exited.Invoke(status, cause);
        }
    }
}
