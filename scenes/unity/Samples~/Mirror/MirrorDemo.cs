using System.Linq;
using UnityEngine;

namespace Mien.Samples
{
    /// <summary>A caption that follows the events, a view that widens for hands, and the demo clip if there is no camera.</summary>
    [RequireComponent(typeof(MienLauncher))]
    public sealed class MirrorDemo : MonoBehaviour
    {
        const string Waiting = "Waiting for Mien", Nobody = "Nobody is in view";
        // The camera's field of view for the face alone, and with the hands.
        const float Close = 20, Wide = 33;

        MienReceiver receiver;
        string caption = Waiting, notice = "";
        float handsGoneFor = float.PositiveInfinity;

        void Awake()
        {
            Application.runInBackground = true;
            receiver = GetComponent<MienReceiver>();
            receiver.streamStarted.AddListener(() => caption = Nobody);
            receiver.streamStopped.AddListener(() => caption = Waiting);
            receiver.faceEntered.AddListener(id => caption = "neutral");
            receiver.faceLeft.AddListener(id => caption = Nobody);
            receiver.emotionChanged.AddListener((id, code, emotion) => caption = emotion);
            receiver.gestureChanged.AddListener((id, code, gesture, side) => caption = gesture == "none" ? receiver.Faces[0].Emotion : gesture);
            receiver.waved.AddListener((id, side) => caption = "Hello!");
            GetComponent<MienLauncher>().exited.AddListener(OnExited);
        }

        void Update()
        {
            handsGoneFor = receiver.Faces[0].Hands.Values.Any(hand => hand.Present) ? 0 : handsGoneFor + Time.unscaledDeltaTime;
            float share = 1 - Mathf.Exp(-4 * Time.unscaledDeltaTime);
            if (Camera.main) Camera.main.fieldOfView = Mathf.Lerp(Camera.main.fieldOfView, handsGoneFor < 3 ? Wide : Close, share);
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
