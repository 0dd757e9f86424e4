using System.Linq;
using UnityEngine;

namespace Mien.Samples
{
    /// <summary>A caption that follows the receiver's events, and the demo clip if there is no camera.</summary>
    [RequireComponent(typeof(MienLauncher))]
    public sealed class MirrorDemo : MonoBehaviour
    {
        const string Waiting = "Waiting for Mien", Nobody = "Nobody is in view";

        string caption = Waiting, notice = "";

        void Awake()
        {
            Application.runInBackground = true;
            var receiver = GetComponent<MienReceiver>();
            receiver.streamStarted.AddListener(() => caption = Nobody);
            receiver.streamStopped.AddListener(() => caption = Waiting);
            receiver.faceEntered.AddListener(id => caption = "neutral");
            receiver.faceLeft.AddListener(id => caption = Nobody);
            receiver.emotionChanged.AddListener((id, code, emotion) => caption = emotion);
            GetComponent<MienLauncher>().exited.AddListener(OnExited);
        }

        void OnExited(int status, string cause)
        {
            notice = cause;
            var launcher = GetComponent<MienLauncher>();
            if (launcher.arguments.Contains("demo")) return;
            notice += "\nThis is Mien's demo clip.";
            launcher.arguments = launcher.arguments.Concat(new[] { "demo", "--loop" }).ToArray();
            launcher.StartMien();
        }

        void OnGUI() => GUI.Label(new Rect(24, 16, 900, 160), $"<size=32>{caption}</size>\n{notice}");
    }
}
